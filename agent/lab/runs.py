"""A run: every variant against every case, some number of times."""

import time
from collections.abc import Iterator, Sequence

from pydantic import Field

from agent.core import modes
from agent.core.errors import InvalidArguments
from agent.core.events import ModelReplied
from agent.core.jsontext import digest, parse_arguments
from agent.core.request import ModelRequest
from agent.core.values import Proposal, Settings, ToolSpec, Value
from agent.lab.cases import Case
from agent.lab.scoring import SeenCall, fault
from agent.models.reply import Draft, Model, ModelFailure
from agent.tools.arguments import conform
from agent.views.messages import system_messages

MOST_SAMPLES = 100


class Variant(Value):
    label: str
    settings: Settings
    tools: tuple[ToolSpec, ...]


class Plan(Value):
    title: str
    variants: tuple[Variant, ...] = Field(min_length=1)
    cases: tuple[Case, ...] = Field(min_length=1)
    samples: int = Field(1, ge=1, le=MOST_SAMPLES)

    @property
    def size(self) -> int:
        return len(self.variants) * len(self.cases) * self.samples

    @property
    def digest(self) -> str:
        return digest(self.model_dump(mode="json"))

    def trials(self) -> Iterator[tuple[int, int, int]]:
        """Variant, case and sample. Variants take turns, so that their charts fill in together."""
        for case in range(len(self.cases)):
            for sample in range(self.samples):
                for variant in range(len(self.variants)):
                    yield variant, case, sample


class Result(Value):
    variant: int
    case: int
    sample: int
    calls: tuple[SeenCall, ...] = ()
    text: str = ""
    fault: str = ""
    error: str = ""
    """The provider failed. That is neither a right nor a wrong answer."""
    honoured_mode: bool = True
    seconds: float = 0
    tokens: int | None = None

    @property
    def trial(self) -> tuple[int, int, int]:
        return self.variant, self.case, self.sample

    @property
    def passed(self) -> bool:
        return not self.error and not self.fault

    @property
    def choice(self) -> str:
        return name_choice([call.name for call in self.calls])


def name_choice(names: Sequence[str]) -> str:
    return " + ".join(sorted(set(names))) or "no tool"


def try_once(plan: Plan, trial: tuple[int, int, int], model: Model, draft: Draft) -> Result:
    """Ask, read the reply as the chat does, and stop there."""
    variant, case = plan.variants[trial[0]], plan.cases[trial[1]]
    settings, tools = variant.settings, variant.tools if case.tools is None else case.tools
    has_system = case.messages[0]["role"] == "system"
    messages = [*([] if has_system else system_messages(settings)), *case.messages]
    request = ModelRequest(messages, tools, settings.tool_choice, settings)
    identity = dict(zip(("variant", "case", "sample"), trial, strict=True))
    begun = time.monotonic()
    try:
        reply: ModelReplied = model.reply(request, draft)
    except ModelFailure as error:
        return Result(**identity, error=str(error))
    calls = tuple(_seen(proposal, tools) for proposal in reply.calls)
    return Result(
        **identity,
        calls=calls,
        text=reply.text[:2000],
        fault=fault(case, calls, tools),
        honoured_mode=modes.honours(settings, settings.tool_choice, [call.name for call in calls]),
        seconds=time.monotonic() - begun,
        tokens=reply.usage.input + reply.usage.output if reply.usage else None,
    )


def _seen(proposal: Proposal, tools: Sequence[ToolSpec]) -> SeenCall:
    tool = next((each for each in tools if each.name == proposal.name), None)
    arguments = {}
    try:
        arguments = parse_arguments(proposal.arguments)
        if tool is None or proposal.cut:
            raise InvalidArguments("It was cut off." if tool else "No such tool is bound.")
        return SeenCall(name=tool.name, arguments=conform(tool.parameters, tool.visible(arguments)))
    except InvalidArguments as error:
        return SeenCall(name=proposal.name, arguments=arguments, problem=str(error))
