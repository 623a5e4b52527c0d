"""The tools that come with Sayso."""

from dataclasses import dataclass

from agent.config import Config
from agent.tools.registry import BUILT_IN, Loaded

SOURCE = "built-in"


@dataclass(frozen=True)
class BuiltIn:
    config: Config
    name: str = SOURCE
    kind: str = BUILT_IN
    remote: bool = False

    def load(self) -> Loaded:
        from agent.tools.adapter import adapt
        from agent.tools.builtin import arithmetic, clock, currency, customers, weather

        database = customers.SampleDatabase(self.config.home / "sample.db")
        tools = [
            weather.weather_tool(self.config),
            arithmetic.calculator,
            arithmetic.multiply,
            clock.get_time,
            arithmetic.calculate_compound_interest,
            currency.conversion_factor_tool(self.config),
            currency.convert,
            customers.QueryUserDb(database=database),
            customers.refund_tool(database),
        ]
        return Loaded([adapt(tool, SOURCE) for tool in tools])

    def close(self) -> None:
        pass
