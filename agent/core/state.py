"""What a log adds up to. Immutable and compared by identity, so projections can be cached."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from agent.core import events as ev
from agent.core.errors import InvalidArguments, SaysoError
from agent.core.jsontext import Json, parse_arguments
from agent.core.log import Record
from agent.core.values import Proposal, Settings, ToolSpec

Status = (
    Literal["waiting", "pending", "approved", "running", "review"]
    | Literal["ran", "failed", "rejected", "denied", "answered"]
    | ev.Closure
)
OPEN: frozenset[Status] = frozenset({"waiting", "pending", "approved", "running", "review"})
NEEDS_PERSON: frozenset[Status] = frozenset({"pending", "review"})


@dataclass(frozen=True, eq=False)
class Call:
    proposal: Proposal
    proposed_at: float
    tool: ToolSpec | None
    """None when the name was not among the bound tools."""
    cards: tuple[Record[ev.CallPrepared], ...] = ()
    decision: Record[ev.CallDecided] | None = None
    start: Record[ev.CallStarted] | None = None
    result: Record[ev.CallFinished] | None = None
    review: Record[ev.ResultReviewed] | None = None
    closure: Record[ev.CallClosed] | None = None
    late: Record[ev.CallFinished] | None = None

    @property
    def id(self) -> str:
        return self.proposal.id

    @property
    def name(self) -> str:
        return self.proposal.name

    @property
    def card(self) -> ev.CallPrepared | None:
        return self.cards[-1].event if self.cards else None

    @cached_property
    def proposed_arguments(self) -> Json:
        """Empty when they cannot be read, which keeps the history sendable."""
        try:
            return parse_arguments(self.proposal.arguments)
        except InvalidArguments:
            return {}

    @property
    def arguments(self) -> Json:
        return self.card.arguments if self.card else self.proposed_arguments

    @cached_property
    def status(self) -> Status:
        if self.closure:
            return self.closure.event.outcome
        if self.result:
            if self.card and self.card.verdict.review and not self.review:
                return "review"
            return "ran" if self.result.event.ok else "failed"
        if self.start:
            return "running"
        if self.decision:
            decided = self.decision.event
            return "denied" if decided.rule and decided.decision == "rejected" else decided.decision
        return "pending" if self.cards else "waiting"

    @property
    def output(self) -> str | None:
        """The result or the person's answer, as far as the model may know it."""
        if self.decision and self.status == "answered":
            return self.decision.event.text
        if not self.result or self.status == "review":
            return None
        if self.review and self.review.event.action != "released":
            return self.review.event.text if self.review.event.action == "redacted" else None
        return self.result.event.text

    @property
    def succeeded(self) -> bool:
        return self.status in ("ran", "answered") and self.output is not None


@dataclass(frozen=True, eq=False)
class Round:
    """One model request and the calls that it proposed."""

    settings: Settings
    tools: tuple[ToolSpec, ...]
    request: Record[ev.ModelRequested] | None
    """None when a person proposed the call."""
    reply: Record[ev.ModelReplied] | None = None
    failure: Record[ev.ModelFailed] | None = None
    calls: tuple[Call, ...] = ()

    @property
    def streaming(self) -> bool:
        return bool(self.request and not self.reply and not self.failure)

    @property
    def tool_choice(self) -> str:
        return self.request.event.tool_choice if self.request else "auto"


@dataclass(frozen=True, eq=False)
class Note:
    """An event beside the main flow, with the settings that held before it."""

    record: Record[ev.Event]
    before: Settings


@dataclass(frozen=True, eq=False)
class Turn:
    number: int
    opener: Record[ev.MessageSent | ev.PersonProposed]
    rounds: tuple[Round, ...] = ()
    notes: tuple[Note, ...] = ()
    ended: Record[ev.TurnEnded] | None = None
    resumed_after: int = 0
    """How many rounds there were at the last Retry."""

    @cached_property
    def calls(self) -> tuple[Call, ...]:
        return tuple(call for round_ in self.rounds for call in round_.calls)

    @property
    def started(self) -> frozenset[str]:
        """The digests of the calls that were claimed for execution. A tour only plays them."""
        real = (call for call in self.calls if not (call.result and call.result.event.recorded))
        return frozenset(call.start.event.digest for call in real if call.start)

    @property
    def open_calls(self) -> list[Call]:
        # Only the last round can have any: a request is made once every call has settled.
        return [call for round_ in self.rounds[-1:] for call in round_.calls if call.status in OPEN]

    @property
    def by_model(self) -> bool:
        return isinstance(self.opener.event, ev.MessageSent)

    @property
    def answer(self) -> ev.ModelReplied | None:
        reply = self.rounds[-1].reply if self.rounds else None
        return reply.event if reply and not reply.event.calls else None

    @property
    def failure(self) -> ev.ModelFailed | None:
        """The failure that the turn now rests on."""
        failure = self.rounds[-1].failure if len(self.rounds) > self.resumed_after else None
        return failure.event if failure else None


@dataclass(frozen=True, eq=False)
class Span:
    """Neighbouring turns. What is worked out for a span serves every later state."""

    turns: tuple[Turn, ...]

    @cached_property
    def started(self) -> frozenset[str]:
        return frozenset().union(*(turn.started for turn in self.turns))

    @cached_property
    def unreported(self) -> frozenset[str]:
        """The digests of the calls that started, and were closed without a result."""
        calls = (call for turn in self.turns for call in turn.calls if call.closure)
        return frozenset(call.start.event.digest for call in calls if call.start)


@dataclass(frozen=True, eq=False)
class State:
    seq: int = 0
    head: str = ""
    at: float = 0.0
    title: str = ""
    settings: Settings = field(default_factory=Settings)
    definitions: Mapping[str, ToolSpec] = field(default_factory=dict)
    bound: tuple[ToolSpec, ...] = ()
    past: tuple[Turn, ...] = ()
    past_spans: tuple[Span, ...] = ()
    """The same turns in groups, so that a long chat is not walked turn by turn."""
    turn: Turn | None = None
    preamble: tuple[Note, ...] = ()
    """Notes from before the first message."""
    allowances: Mapping[str, str] = field(default_factory=dict)
    """Tool digest to the person who allowed it."""
    budgets: Mapping[str, int] = field(default_factory=dict)
    """Model to the request size, in characters, learnt from its context overflows."""
    fork: Record[ev.Forked] | None = None
    tour: str | None = None
    imported: bool = False

    @property
    def turns(self) -> tuple[Turn, ...]:
        return (*self.past, self.turn) if self.turn else ()

    @property
    def spans(self) -> tuple[Span, ...]:
        return (*self.past_spans, Span((self.turn,))) if self.turn else ()

    @property
    def round(self) -> Round | None:
        return self.turn.rounds[-1] if self.turn and self.turn.rounds else None

    @property
    def open_calls(self) -> list[Call]:
        return self.turn.open_calls if self.turn else []

    @property
    def waiting_calls(self) -> list[Call]:
        """The calls that wait for a person: a decision or a review."""
        return [call for call in self.open_calls if call.status in NEEDS_PERSON]

    def calls_newest_first(self) -> Iterator[Call]:
        for turn in reversed(self.turns):
            yield from reversed(turn.calls)

    def find_call(self, call_id: str) -> Call | None:
        return next((call for call in self.calls_newest_first() if call.id == call_id), None)

    def locate(self, call_id: str) -> tuple[Turn, Round, Call]:
        for turn in reversed(self.turns):
            for round_ in turn.rounds:
                for call in round_.calls:
                    if call.id == call_id:
                        return turn, round_, call
        raise SaysoError(f"This conversation has no call {call_id}.")
