import re

from tests.support.failure_cases import pay
from tests.support.provider import Reply, call, calls


def test_a_mask_covers_every_place_even_where_text_is_cut(open_sayso, provider, bank):
    secret = "Zebediah-" + "q" * 400
    provider.will(
        Reply(f"**{secret}**", [pay(secret), call(secret[:96]), pay(secret, 31337)]), secret
    )
    sayso = open_sayso(**bank.env)
    chat = sayso.chat()
    chat.send(f"Pay Ann and her friend at the long street, {secret}", system_prompt=secret)
    first, second = chat.wait(60).waiting_calls
    chat.approve(first.id, first.card.digest)
    chat.reject(second.id, second.card.digest, secret)
    chat.wait(60)

    assert "Zebediah" in sayso.files.export(chat.id, "html")
    masked = sayso.files.export(chat.id, "html", [secret, secret[:96], "31337"])
    assert not re.search("Zebediah|qqqq|31337", masked)


def test_the_summary_counts_what_ran_and_who_let_it(open_sayso, provider, bank, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[[rule]]\ntool = "ping"\neffect = "allow"')
    provider.will(calls(call("ping"), pay(), call("nothing")))
    sayso = open_sayso(**bank.env, SAYSO_RULES=rules)
    chat = sayso.chat()
    chat.send("Go")
    (waiting,) = chat.wait(60).waiting_calls
    chat.approve(waiting.id, waiting.card.digest)
    chat.wait(60)
    assert (
        "In 1 turn, 3 tool calls came to the gate. A person approved 1 call, which went ahead. "
        "A rule approved 1 call, which went ahead. The other call did not run."
    ) in sayso.files.export(chat.id, "html")
