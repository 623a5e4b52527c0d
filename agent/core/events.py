"""Everything that can happen in a conversation. docs/data.md describes the stored form."""

from typing import Annotated, Literal

from pydantic import Field

from agent.core.jsontext import Json
from agent.core.values import Image, Preview, Proposal, Settings, ToolSpec, Usage, Value, Verdict

Closure = Literal["invalid", "skipped", "cancelled", "expired", "unknown"]
FailureCause = Literal["error", "overflow", "stopped", "off_path"]


class Configured(Value):
    type: Literal["configured"] = "configured"
    settings: Settings
    by: str


class ToolsBound(Value):
    """The tools offered from here on. A log holds each definition once."""

    type: Literal["tools_bound"] = "tools_bound"
    digests: tuple[str, ...]
    definitions: tuple[ToolSpec, ...] = ()


class MessageSent(Value):
    type: Literal["message_sent"] = "message_sent"
    text: str
    by: str


class PersonProposed(Value):
    """A person tries a tool. The call passes the same gate, and no model is asked."""

    type: Literal["person_proposed"] = "person_proposed"
    call: Proposal
    tool: ToolSpec
    by: str

    @property
    def text(self) -> str:
        return f"Try {self.call.name}"


class ModelRequested(Value):
    """The claim on a model request. The request itself is rebuilt from the log."""

    type: Literal["model_requested"] = "model_requested"
    model: str
    tool_choice: str
    route: str = ""
    first_turn: int = Field(default=0, ge=0)
    """How many early turns were left out to fit the context window."""
    size: int = 0
    digest: str
    owner: str


class ModelReplied(Value):
    type: Literal["model_replied"] = "model_replied"
    text: str = ""
    reasoning: str = ""
    calls: tuple[Proposal, ...] = ()
    finish: str = ""
    usage: Usage | None = None
    extras: Json = {}
    """Message fields that the provider wants back, such as its reasoning."""
    sent: Json = {}
    """What went on the wire beyond the messages and tool definitions."""
    notes: tuple[str, ...] = ()
    voice: Literal["model", "app", "recorded", "scripted"] = "model"


class ModelFailed(Value):
    type: Literal["model_failed"] = "model_failed"
    cause: FailureCause
    message: str
    partial: str = ""


class CallPrepared(Value):
    """A card: the final arguments, and the digest that an approval must name."""

    type: Literal["call_prepared"] = "call_prepared"
    call: str
    tool: str
    given: Json
    """The arguments as the model or the editor gave them."""
    arguments: Json
    digest: str
    injected: dict[str, str] = {}
    """Argument name to the id of the call whose result filled it."""
    discarded: tuple[str, ...] = ()
    echoes: dict[str, str] = {}
    """Argument name to a call whose result holds that value, which nobody typed."""
    ran_before: bool = False
    preview: Preview | None = None
    verdict: Verdict = Verdict()
    edited_by: str | None = None


class CallDecided(Value):
    type: Literal["call_decided"] = "call_decided"
    call: str
    decision: Literal["approved", "rejected", "answered"]
    digest: str
    by: str
    rule: str = ""
    """Set when a rule decided, and not a click."""
    text: str = ""
    """The reason, or the answer given in the tool's place."""


class CallStarted(Value):
    """The claim on an execution, durable before the tool begins."""

    type: Literal["call_started"] = "call_started"
    call: str
    digest: str
    owner: str


class CallFinished(Value):
    type: Literal["call_finished"] = "call_finished"
    call: str
    ok: bool
    text: str
    full_length: int = 0
    """The result's length before it was cut for storage; 0 when it is whole."""
    images: tuple[Image, ...] = ()
    recorded: bool = False
    late: bool = False


class CallClosed(Value):
    """The call ends without a result."""

    type: Literal["call_closed"] = "call_closed"
    call: str
    outcome: Closure
    reason: str
    by: str = ""


class ResultReviewed(Value):
    type: Literal["result_reviewed"] = "result_reviewed"
    call: str
    action: Literal["released", "redacted", "withheld"]
    text: str = ""
    by: str


class AllowanceChanged(Value):
    type: Literal["allowance_changed"] = "allowance_changed"
    tool: str
    granted: bool
    by: str


class TurnEnded(Value):
    """The turn ends without an answer."""

    type: Literal["turn_ended"] = "turn_ended"
    reason: Literal["stopped", "round_limit"]


class Resumed(Value):
    """Retry after a failure, or go on after a stop or the round limit."""

    type: Literal["resumed"] = "resumed"
    by: str


class Renamed(Value):
    type: Literal["renamed"] = "renamed"
    title: str


class Forked(Value):
    """Everything before this event is a copy of the parent's log."""

    type: Literal["forked"] = "forked"
    parent: str
    label: str
    by: str
    ran: tuple[str, ...] = ()
    """Digests of the calls that the parent and its ancestors have run."""
    leaves_tour: bool = False


class Imported(Value):
    """Everything before this event came from a file."""

    type: Literal["imported"] = "imported"


class TourStarted(Value):
    type: Literal["tour_started"] = "tour_started"
    tour: str
    title: str


CallEvent = CallPrepared | CallDecided | CallStarted | CallFinished | CallClosed | ResultReviewed
Event = Annotated[
    Configured
    | ToolsBound
    | MessageSent
    | PersonProposed
    | ModelRequested
    | ModelReplied
    | ModelFailed
    | CallEvent
    | AllowanceChanged
    | TurnEnded
    | Resumed
    | Renamed
    | Forked
    | Imported
    | TourStarted,
    Field(discriminator="type"),
]
