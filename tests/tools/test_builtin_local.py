import json
import sqlite3
from contextlib import closing
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.tools.builtin.arithmetic import calculator, multiply
from agent.tools.builtin.clock import get_time
from agent.tools.tool import ToolError
from tests.support.gated import approve, card, run, told


@pytest.mark.parametrize(
    ("expression", "result"),
    [
        ("100/7", "14.2857142857143"),
        ("0.1 + 0.2", "0.3"),
        ("2^10", "1024"),
        (" 6 × 7 ÷ 2 − 1", "20"),
        ("-2**2", "-4"),
        ("sqrt(16) + max(1, 2)", "6"),
        ("round(2.675, 2)", "2.68"),
        ("round(2.5)", "3"),
        ("2**100", "1267650600228229401496703205376"),
        ("(1 +\n 2)", "3"),
    ],
)
def test_calculator(expression, result):
    assert calculator.func(expression) == result


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("9**9**9", "too large"),
        ("1e308*10", "too large"),
        ("round(1, 10**9)", "too large"),
        ("1/0", "Division by zero"),
        ('__import__("os")', "not arithmetic"),
        ("(1).real", "not arithmetic"),
        ("1,000 + 1", "without separators"),
        ("'a' * 9", "not arithmetic"),
        ("", "not arithmetic"),
        ("-" * 999 + "1", "not arithmetic"),
        ("sqrt(-1)", "cannot be worked out"),
        ("(-8) ** 0.5", "not a real number"),
        ("sqrt", "not a real number"),
    ],
)
def test_calculator_refuses(expression, complaint):
    with pytest.raises(ToolError, match=complaint):
        calculator.func(expression)


PIECES = [*"0179.+-*/%^(), e", "**", "pi", "sqrt(", "round(", "max(", "log(", "9e99", "\0", "é"]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_calculator_gives_a_number_or_a_clear_error(expression):
    try:
        Fraction(calculator.func(expression))
    except ToolError as error:
        assert str(error).endswith(".")


NUMBERS = st.integers(-(10**30), 10**30) | st.floats(allow_nan=False, allow_infinity=False)


@given(NUMBERS, NUMBERS)
def test_multiply_is_exact(a, b):
    assert Fraction(multiply.func(a, b)) == Fraction(str(a)) * Fraction(str(b))


@pytest.mark.parametrize(
    ("more", "value"), [({}, "10,060.98"), ({"compounds_per_year": 12}, "10,253.75")]
)
def test_compound_interest(sayso, more, value):
    said = told(
        sayso, "calculate_compound_interest", principal=5000, rate_percent=6, years=12, **more
    )
    assert json.loads(said)["final_value"] == value


@pytest.mark.parametrize(
    ("name", "zone", "offset"),
    [
        ("Asia/Tokyo", "Asia/Tokyo", "+09:00"),
        ("tokyo", "Asia/Tokyo", "+09:00"),
        ("Kathmandu", "Asia/Kathmandu", "+05:45"),
        ("Buenos Aires", "America/Argentina/Buenos_Aires", "-03:00"),
        ("utc", "UTC", "+00:00"),
    ],
)
def test_time_in_a_zone(name, zone, offset):
    now = get_time.func(name)
    assert (now["timezone"], now["utc_offset"]) == (zone, offset)


def test_time_is_local_by_default(sayso):
    offset = datetime.now().astimezone().isoformat(timespec="seconds")[19:]
    assert json.loads(told(sayso, "get_time"))["utc_offset"] == offset


@pytest.mark.parametrize("name", ["Asia/Tokio", "GMT+3", "../zone", "Mars"])
def test_an_unknown_zone_is_not_guessed(name):
    with pytest.raises(ToolError, match="not an IANA time zone"):
        get_time.func(name)


def refunds(env):
    with closing(sqlite3.connect(Path(env["SAYSO_HOME"], "sample.db"))) as database:
        return database.execute("SELECT order_id, amount FROM refunds").fetchall()


@pytest.mark.parametrize("user", ["ann", " ANN@example.com", "1", "Okafor"])
def test_a_customer_is_found(sayso, user):
    (found,) = json.loads(told(sayso, "query_user_db", user=user))
    assert [order["order_id"] for order in found["orders"]] == [1001, 1002]


@pytest.mark.parametrize("user", ["O'Brien", "%", " "])
def test_no_customer_matches(sayso, user):
    assert told(sayso, "query_user_db", user=user).startswith("No customer matches")


def test_a_refund_is_previewed_and_changes_the_database_once(sayso, env):
    chat, refund = card(sayso, "refund_order", order_id=1001, amount=19.99)
    changes = [(each.before, each.after) for each in refund.card.preview.changes]
    assert changes == [("$0.00", "$19.99"), ("$120.00", "$100.01")]
    assert refunds(env) == []

    assert approve(chat, refund).output == "Refunded $19.99 to Ann Okafor on order 1001."
    assert refunds(env) == [(1001, 1999)]


@pytest.mark.parametrize(
    ("order", "amount", "complaint"),
    [(9, 1, "no order 9"), (1002, 15.01, "Only $15.00"), (1002, 0.005, "whole number of cents")],
)
def test_an_impossible_refund_warns_and_changes_nothing(sayso, env, order, amount, complaint):
    chat, refund = card(sayso, "refund_order", order_id=order, amount=amount)
    assert complaint in refund.card.preview.text
    assert approve(chat, refund).status == "failed"
    assert refunds(env) == []


def test_two_cards_cannot_refund_an_order_twice_over(sayso, env):
    first, second = (card(sayso, "refund_order", order_id=1002, amount=10) for _ in "12")
    assert [approve(*first).status, approve(*second).status] == ["ran", "failed"]
    assert refunds(env) == [(1002, 1000)]


def test_a_negative_refund_gets_no_card(sayso):
    assert run(sayso, "refund_order", order_id=1002, amount=-5).status == "invalid"
