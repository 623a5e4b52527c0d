"""Suites and runs in the Lab. Each person has their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from agent.core import events as ev
from agent.core import modes
from agent.core.errors import SaysoError
from agent.core.jsontext import Json, to_text
from agent.core.request import new_id
from agent.core.values import BY_RULE, Proposal, Settings, Wording
from agent.lab.bench import SHELF, Bench, Run
from agent.lab.cases import Case, case_from_call
from agent.lab.runs import Plan, Result, Variant
from agent.runtime.engine import Engine
from agent.service.caller import Caller
from agent.service.chat import Chat
from agent.service.toolbox import Toolbox
from agent.store.event_log import Origin

SUITES = "lab suites of "
FROM_CARDS = "From my decisions"
MOST_REQUESTS = 200_000
DEFAULT_CONCURRENCY = 4

_benches: WeakKeyDictionary[Engine, Bench] = WeakKeyDictionary()


@dataclass(frozen=True)
class Lab:
    caller: Caller

    def variant(
        self, label: str, wording: Mapping[str, Wording] | None = None, **fields: Any
    ) -> Variant:
        """`fields` are a conversation's settings."""
        self._owner()
        engine = self.caller.engine
        settings = Settings(**fields)
        connection = engine.connections.resolve(settings.model)
        tools = [
            t.reworded((wording or {}).get(t.name, Wording())) for t in engine.live.bound(settings)
        ]
        if unknown := set(settings.tools or ()) - {tool.name for tool in tools}:
            raise SaysoError(f"There is no tool called {min(unknown)}. See the Tools page.")
        settings = settings.model_copy(update={"model": connection.id})
        return Variant(label=label, settings=settings, tools=tuple(tools))

    def hosted_requests(self, plan: Plan) -> int:
        """How many requests the plan would send to a model that may charge for them."""
        resolve = self.caller.engine.connections.resolve
        hosted = sum(not resolve(each.settings.model).is_local for each in plan.variants)
        return hosted * len(plan.cases) * plan.samples

    def start(
        self, plan: Plan, concurrency: int = DEFAULT_CONCURRENCY, resume: bool = False
    ) -> Run:
        """With `resume`, go on with the same plan's latest run if that was interrupted."""
        self._check(plan)
        wanted = plan.digest
        same = [key for key, label in self.runs().items() if resume and label["digest"] == wanted]
        if same and len((latest := self.run(same[0])).results) < plan.size:
            return self._launch(plan, concurrency, latest)
        return self._launch(plan, concurrency)

    def resume(self, run_id: str) -> Run:
        run = self.run(run_id)
        return self._launch(run.plan, DEFAULT_CONCURRENCY, run)

    def runs(self) -> dict[str, Json]:
        """Each run's title, time and size, newest first."""
        labels = self.caller.engine.documents.all(SHELF + self._owner())
        return dict(sorted(labels.items(), key=lambda item: -item[1]["at"]))

    def run(self, run_id: str) -> Run:
        if self.caller.engine.documents.get(SHELF + self._owner(), run_id) is None:
            raise SaysoError("There is no such run. Pick one from the list.")
        return self._bench.load(run_id)

    def delete_run(self, run_id: str) -> None:
        self._bench.delete(self.run(run_id).id, self._owner())

    def suites(self) -> dict[str, list[Case]]:
        stored = self.caller.engine.documents.all(SUITES + self._owner())
        return {
            name: list(map(Case.model_validate, cases)) for name, cases in sorted(stored.items())
        }

    def save_suite(self, name: str, cases: Sequence[Case]) -> None:
        """An empty suite is deleted."""
        engine, kind = self.caller.engine, SUITES + self._owner()
        if not name.strip():
            raise SaysoError("The suite has no name. Type one.")
        stored = [case.model_dump(mode="json", exclude_defaults=True) for case in cases]
        if stored:
            engine.documents.put(kind, name.strip(), engine.redact.within(stored))
        else:
            engine.documents.delete(kind, name.strip())

    def add_cases(self, name: str, cases: Sequence[Case]) -> None:
        """A case replaces an earlier one with its id."""
        merged = {case.id: case for case in [*self.suites().get(name.strip(), []), *cases]}
        self.save_suite(name, list(merged.values()))

    def keep_decision(self, chat: Chat, call: str) -> str:
        """Turn a decided card into a case. Returns the suite's name."""
        case = case_from_call(chat.state(), call)
        if case is None:
            raise SaysoError("Only a model's call that was decided can become a case.")
        self.add_cases(FROM_CARDS, [case])
        return FROM_CARDS

    def open_as_chat(self, plan: Plan, result: Result) -> Chat:
        """A chat that stands where this result does, with its calls waiting at the gate."""
        variant, case = plan.variants[result.variant], plan.cases[result.case]
        if result.error:
            raise SaysoError("This request failed, so there is no reply to open.")
        engine, chat = self.caller.engine, Chat(self.caller, new_id(12))
        by = self.caller.author_of(chat.id).name
        real = Toolbox(self.caller).specs()
        offered = variant.tools if case.tools is None else case.tools
        # A reworded tool is the real one; a suite's own tool has no code, so a person answers.
        tools = tuple(real.get(t.name, t) if case.tools is None else t for t in offered)
        names = tuple(tool.name for tool in tools if case.tools is None)
        mode = variant.settings.tool_choice if names else "auto"
        settings = variant.settings.model_copy(update={"tools": names, "tool_choice": mode})
        calls = [
            Proposal(id=new_id(), name=c.name, arguments=to_text(c.arguments)) for c in result.calls
        ]
        note = "This reply comes from a run in the Lab."
        if len(case.messages) > 1:
            note += " The model saw earlier messages there, which are not copied here."
        events = [
            ev.Configured(settings=settings, by=by),
            ev.MessageSent(text=case.prompt, by=by),
            ev.ToolsBound(digests=tuple(tool.digest for tool in tools), definitions=tools),
            ev.ModelRequested(
                model=settings.model, tool_choice=variant.settings.tool_choice, digest="", owner=""
            ),
            ev.ModelReplied(text=result.text, calls=tuple(calls), notes=(note,)),
        ]
        engine.runner.submit(chat.id, lambda state: events, Origin(by))
        return chat

    @property
    def _bench(self) -> Bench:
        engine = self.caller.engine
        return _benches.setdefault(engine, Bench(engine.documents, engine.redact))

    def _owner(self) -> str:
        return self.caller.require("member", "use the Lab").name

    def _check(self, plan: Plan) -> None:
        if plan.size > MOST_REQUESTS:
            raise SaysoError(f"That is {plan.size:,} requests, and a run takes {MOST_REQUESTS:,}.")
        for variant in plan.variants:
            if variant.settings.tool_choice == BY_RULE:
                raise SaysoError("Routes belong to a chat. Choose auto, any, none or a tool.")
            for case in plan.cases:
                names = [t.name for t in (variant.tools if case.tools is None else case.tools)]
                modes.check_sendable(variant.settings.tool_choice, names)

    def _launch(self, plan: Plan, concurrency: int, run: Run | None = None) -> Run:
        connections = self.caller.engine.connections
        chosen = [connections.resolve(variant.settings.model) for variant in plan.variants]
        for connection in chosen:
            connections.check_ready(connection)
        models = [connections.model(each, self.caller.key_holder) for each in chosen]
        run = run or self._bench.create(new_id(), plan, self._owner())
        # A local model answers one request at a time, and a queue would count as its latency.
        return self._bench.start(run, models, 1 if any(c.is_local for c in chosen) else concurrency)
