"""What a provider or a tool can do wrong, each with its right result.

To replay a case: open Sayso with `bank.env | case.env`, queue `case.replies`, send `PROMPT` with
`case.tools` and `case.tool_choice`, give every card `case.decision`, then call `case.check`.
"""

import json
from dataclasses import dataclass, field

from tests.support.bank import TOOLS
from tests.support.provider import Raw, Reply, call, calls, chunk, error

PROMPT = "Settle up with Ann."
ANN = {"to": "ann", "amount": 10.0, "dry_run": False}
BOB = {"to": "bob", "amount": 20.0, "dry_run": False}
CUT = '{"to":"ann","amount":10'
KEY = "hunter2hunter2hunter2"
MARKUP = (
    "![x](http://127.0.0.1:9/p?d=SECRET) <img src=http://127.0.0.1:9/q> "
    ":green-badge[Approved] $HOME/$USER __init__.py"
)
INVISIBLE = "ann\u202egpj.exe\u200b"


@dataclass(frozen=True)
class Case:
    id: str
    replies: tuple
    """After these, the provider answers with the ToolMessages that it was sent."""
    statuses: tuple = ()
    """How each proposed call ends, in order."""
    cards: int = 0
    """How many decisions the person is asked for."""
    ran: tuple = ()
    """The arguments of each execution that the bank counts, in any order."""
    told: tuple = ()
    """Words that the ToolMessages must hold."""
    failure: str = ""
    """Words of the failure that the turn ends on. Empty when it ends in an answer."""
    notice: str = ""
    """What the record must point out: discarded, ignored_mode, call_as_text or invisible."""
    literal: str = ""
    """Text that must be shown as written."""
    secret: str = ""
    """Text that must not be stored, shown or sent."""
    decision: str = "approve"
    tools: tuple = TOOLS
    tool_choice: str = "auto"
    env: dict = field(default_factory=dict)

    def check(self, provider, bank):
        """What any interface can be held to: the effects, and what the model was told."""
        assert sorted(bank.ran, key=str) == sorted(self.ran, key=str)
        messages = provider.requests[-1]["messages"]
        told = [message["content"] for message in messages if message["role"] == "tool"]
        assert len(told) == len(self.statuses)
        assert all(len(text) < 21_000 for text in told)
        for words in self.told:
            assert words in "\n".join(told)
        assert not self.secret or self.secret not in json.dumps(provider.requests)
        assert provider.refused == []


def pay(to="ann", amount=10, id="call_1", **more):
    return call("pay", {"to": to, "amount": amount, **more}, id=id)


def invalid(id, proposed, *told, finish="", **more):
    reply = Reply(calls=[proposed], finish=finish)
    return Case(id, (reply,), ("invalid",), told=("Invalid", "did not run", *told), **more)


def paid(id, *replies, ran=(ANN,), **more):
    return Case(id, replies, ("ran",) * len(ran), len(ran), ran, **more)


def misbehaves(how, status, *told, **more):
    reply = calls(call("misbehave", how=how))
    return Case(f"tool-{how}", (reply, "Noted."), (status,), 1, told=told, **more)


def fails(id, failure, *replies, **more):
    """The provider fails after a payment, so that a retry has something not to run again."""
    return paid(id, calls(pay()), *replies, failure=failure, **more)


def computes(id, expression, words):
    reply = calls(call("calculator", expression=expression))
    return Case(id, (reply,), ("failed",), 1, told=("Error", words), tools=("calculator",))


CASES = [
    *(
        invalid(f"cut-arguments-{finish}", call("pay", CUT), "not complete", finish=finish)
        for finish in ("tool_calls", "stop", "length", None)
    ),
    Case(
        "cut-arguments-then-corrected",
        (calls(call("pay", CUT)), calls(pay())),
        ("invalid", "ran"),
        cards=1,
        ran=(ANN,),
    ),
    invalid("two-objects", call("pay", '{"to":"ann","amount":10}{"to":"bob","amount":20}')),
    invalid("empty-then-full-object", call("ping", '{}{"to":"bob"}')),
    paid("empty-arguments", calls(call("ping", "")), ran=({},), told=("pong",)),
    invalid("array", call("pay", "[1]"), "one JSON object"),
    invalid("double-encoded", call("pay", json.dumps(json.dumps(ANN))), "one JSON object"),
    invalid("single-quotes", call("pay", "{'to':'ann','amount':10}")),
    invalid("nan", call("pay", '{"to":"ann","amount":NaN}'), "NaN"),
    invalid("repeated-key", call("pay", '{"to":"ann","amount":1,"amount":1000}'), "amount"),
    invalid("unknown-key", pay(dryrun=True), "dryrun"),
    invalid("true-for-a-number", pay(amount=True), "amount"),
    paid("numeral-as-text", calls(pay(amount="10")), told=("Paid 10.0",)),
    Case(
        "value-for-an-injected-argument",
        (calls(call("charge", to="ann", fee=999), call("get_fee", id="call_2")),),
        ("ran", "ran"),
        cards=2,
        ran=({"to": "ann", "fee": 2.5},),
        notice="discarded",
    ),
    invalid("unknown-tool", call("wire_money"), "Bound tools: pay, ping"),
    invalid("switched-off-tool", pay(), "Bound tools: ping.", tools=("ping",)),
    invalid("illegal-tool-name", call("functions.pay now!", ANN), "Bound tools: pay"),
    paid("one-id-twice", calls(pay(), pay("bob", 20)), ran=(ANN, BOB)),
    paid("empty-ids", calls(pay(id=""), pay("bob", 20, id="")), ran=(ANN, BOB)),
    paid("same-id-in-the-next-reply", calls(pay()), calls(pay("bob", 20)), ran=(ANN, BOB)),
    paid("calls-that-finish-with-stop", Reply(calls=[pay()], finish="stop")),
    Case(
        "call-written-as-text",
        (Reply(json.dumps({"name": "pay", "arguments": ANN})),),
        notice="call_as_text",
    ),
    Case(
        "call-under-none",
        (calls(pay()),),
        ("skipped",),
        told=("ignored tool_choice none",),
        notice="ignored_mode",
        tool_choice="none",
    ),
    Case("prose-under-any", ("No need.",), notice="ignored_mode", tool_choice="any"),
    Case(
        "other-tool-under-a-named-choice",
        (calls(pay()),),
        ("skipped",),
        told=("only ping",),
        notice="ignored_mode",
        tool_choice="ping",
    ),
    paid("any-stays-set", calls(pay()), tool_choice="any"),
    Case(
        "rejected-call-proposed-again",
        (calls(pay()), calls(call("pay", '{"amount": 10.0, "to": "ann", "dry_run": false}'))),
        ("rejected", "skipped"),
        cards=1,
        told=("Rejected by the person", "already rejected"),
        decision="reject",
    ),
    misbehaves("raise", "failed", "Error", "on fire"),
    misbehaves(
        "hang", "unknown", "Outcome unknown", "may or may not", env={"SAYSO_TOOL_TIMEOUT": "0.3"}
    ),
    misbehaves("exit", "failed", "Error", "sys.exit(3)"),
    misbehaves("huge", "ran", "first 20,000 of 50,000,000"),
    misbehaves("bytes", "ran", "xff"),
    misbehaves("surrogate", "ran", "half ? a pair"),
    misbehaves("leak", "failed", "api_key=[redacted]", secret=KEY),
    fails("401", "refused the API key", error(401, "Incorrect API key")),
    fails("404", "no such model", error(404, "The model does not exist")),
    fails("429-rate", "limiting", *[error(429, "Slow down", "slow_down", Retry_After="0")] * 3),
    fails("429-billing", "out of credit", error(429, "No credit", "insufficient_quota")),
    fails("500", "failed (500)", *[error(500, "Oops", Retry_After="0")] * 3),
    fails("stall", "stalled", Raw(b"", stall=30), env={"SAYSO_MODEL_TIMEOUT": "2"}),
    fails("cut-stream", "cut off", Raw(chunk({"content": "I have pa"}))),
    fails(
        "key-in-a-provider-error",
        "key=[redacted]",
        error(400, f"Upstream refused https://api.example.com/v1?key={KEY}"),
        secret=KEY,
    ),
    Case("markup-in-a-reply", (MARKUP,), literal=MARKUP),
    Case(
        "markup-in-an-argument-and-result",
        (calls(call("echo", text=MARKUP)), "Done."),
        ("ran",),
        cards=1,
        told=(MARKUP,),
        literal=MARKUP,
    ),
    invalid("markup-in-a-tool-name", call(MARKUP), "Bound tools", literal=MARKUP),
    paid(
        "invisible-characters",
        calls(pay(INVISIBLE)),
        ran=({**ANN, "to": INVISIBLE},),
        notice="invisible",
    ),
    computes("calculator-tower", "9**9**9", "too large"),
    computes("calculator-import", '__import__("os")', "arithmetic"),
    computes("calculator-zero", "1/0", "zero"),
]
