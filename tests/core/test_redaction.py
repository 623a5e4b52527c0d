import json
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.redaction import MASK, Redactor


@given(st.text(min_size=9), st.text(), st.text())
def test_a_secret_is_masked_as_written_in_a_url_and_in_json(secret, before, after):
    secret = f"<{secret}>"
    forms = [secret, quote(secret, safe="")]
    forms += [json.dumps(secret, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)]
    for form in forms:
        masked = Redactor([secret]).known(before + form + after)
        assert MASK in masked and form not in masked


@pytest.mark.parametrize(
    ("error", "left"),
    [
        ("GET https://h/v1?q=1&api_key=abc123&x=2", f"GET https://h/v1?q=1&api_key={MASK}&x=2"),
        ("postgresql://me:pw@host/db", f"postgresql://me:{MASK}@host/db"),
        ("Authorization: Bearer abcdefgh12345678", f"Authorization: Bearer {MASK}"),
        ("Bad key sk-proj-abcdefghij0123456789.", f"Bad key {MASK}."),
        ("See http://localhost:8080/v1 on risk-free-rates", None),
    ],
)
def test_an_error_loses_whatever_looks_like_a_credential(error, left):
    assert Redactor()(error) == (left or error)
    assert Redactor().known(error) == error


def test_a_placeholder_key_does_not_mask_prose():
    assert Redactor(["none"]).known("none at all") == "none at all"


def test_overlapping_values_are_masked_whole_in_any_case():
    redact = Redactor().also(["Ann Okafor", "Okafor Ltd", "e", " "])

    assert redact.known("To ann okafor ltd, 5e") == f"To {MASK}, 5{MASK}"


def test_keys_and_nested_values_are_masked():
    masked = Redactor(["hunter2hunter2"]).within({"hunter2hunter2": [1, ("a hunter2hunter2",)]})

    assert masked == {MASK: [1, [f"a {MASK}"]]}
