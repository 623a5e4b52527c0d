"""Reading, trying out and changing the rules."""

from collections import Counter
from dataclasses import dataclass

from agent.core.jsontext import Json
from agent.core.rules import Policy
from agent.core.state import Call
from agent.service.caller import Caller

DRY_RUN_CONVERSATIONS = 1000


@dataclass(frozen=True)
class Rejudged:
    conversation: str
    tool: str
    arguments: Json
    was: str
    would: str
    rule: str

    @property
    def alarming(self) -> bool:
        """A person said no, and the draft would not have asked them."""
        return self.was == "rejected" and self.would == "allow"


@dataclass(frozen=True)
class DryRun:
    calls: list[Rejudged]
    """The alarming ones first."""
    conversations: int

    @property
    def counts(self) -> Counter[str]:
        return Counter(call.would for call in self.calls)


@dataclass(frozen=True)
class RulesDesk:
    caller: Caller

    @property
    def place(self) -> str:
        return self.caller.engine.rulebook.place

    def text(self) -> str:
        self.caller.require("admin", "see the rules file")
        return self.caller.engine.rulebook.text()

    def policy(self) -> Policy:
        self.caller.require("viewer", "see the rules")
        return self.caller.engine.rulebook.current().policy

    def problem(self) -> str:
        return self.caller.engine.rulebook.current().problem

    def save(self, text: str) -> None:
        self.caller.require("admin", "change the rules")
        self.caller.engine.rulebook.save(text)
        self.caller.engine.signals.notify_all()

    def dry_run(self, draft: str) -> DryRun:
        """What these rules would have done to the calls of the latest conversations."""
        self.caller.require("admin", "try out rules")
        engine = self.caller.engine
        policy = engine.rulebook.parse(draft)
        headers = engine.directory.listing(None, limit=DRY_RUN_CONVERSATIONS)
        calls: dict[str, Rejudged] = {}  # by id, since branches share their early calls
        for header in headers:
            state = engine.ledger.state(header.id)
            for call in () if state.tour else state.calls_newest_first():
                if call.cards and call.id not in calls:
                    calls[call.id] = _rejudge(header.id, call, policy)
        order = sorted(calls.values(), key=lambda call: (not call.alarming, call.would == "ask"))
        return DryRun(order, len(headers))


def _rejudge(conversation: str, call: Call, policy: Policy) -> Rejudged:
    # Rules would have met the call as it was proposed, before any edit.
    arguments = call.cards[0].event.arguments
    verdict, decided = policy.judge(call.name, arguments), call.decision and call.decision.event
    if decided and decided.rule:
        was = f"{decided.decision} by a rule"
    elif decided and decided.decision == "approved" and len(call.cards) > 1:
        was = "edited"
    else:
        was = decided.decision if decided else "undecided"
    return Rejudged(conversation, call.name, arguments, was, verdict.effect, verdict.rule)
