"""Connecting, checking and removing models."""

import pytest

from agent.core.errors import SaysoError
from tests.support.provider import call, calls, error

KEY = "typed-key-0123456789"


def names(sayso):
    return [model.id for model in sayso.models.all()]


@pytest.fixture
def fresh(open_sayso):
    """With no model in the environment."""
    return open_sayso(SAYSO_MODEL="", OPENAI_BASE_URL="", OPENAI_API_KEY="")


def test_a_connection_becomes_the_default_and_its_key_is_never_stored(fresh, provider, tmp_path):
    name = fresh.models.connect("vllm", " mine ", provider.url + "/", f" {KEY}\n")
    assert names(fresh) == [name, "local"]
    chat = fresh.chat()
    chat.send("Hello")
    assert chat.wait(30).turn.answer.text == "Hello."
    assert provider.requests[0]["model"] == "mine"
    assert provider.headers[0]["Authorization"] == f"Bearer {KEY}"
    files = [each for each in (tmp_path / "home").rglob("*") if each.is_file()]
    assert not any(KEY.encode() in each.read_bytes() for each in files)
    fresh.models.remove(name)
    assert names(fresh) == ["local"]


def test_any_model_can_be_the_default_unless_the_environment_names_one(fresh, sayso, provider):
    name = fresh.models.connect("vllm", "mine", provider.url)
    fresh.models.prefer("local")
    assert names(fresh) == ["local", name]
    with pytest.raises(SaysoError, match="SAYSO_MODEL names the default"):
        sayso.models.prefer(name)


def test_the_environment_s_key_goes_to_no_other_address(sayso, provider):
    sayso.models.check("custom", "other", provider.url.replace("/v1", "/elsewhere"))
    assert provider.env["OPENAI_API_KEY"] not in str(provider.headers[0])


def test_a_check_says_what_the_model_did(sayso, provider):
    provider.will(calls(call("ping")), "Pong.")
    assert "proposed a tool call" in sayso.models.check("custom", "m", provider.url)
    assert "proposed no tool call" in sayso.models.try_out("stand-in")
    assert sayso.models.check("custom", "", provider.url) == "Connected. Its models: stand-in."
    assert sayso.conversations() == []


def test_a_failed_check_hides_the_key_and_keeps_the_good_one(sayso, provider):
    provider.will(error(401, f"Incorrect API key provided: {KEY}"))
    with pytest.raises(SaysoError, match="key") as refusal:
        sayso.models.check("custom", "stand-in", provider.url, KEY)
    assert KEY not in str(refusal.value)
    sayso.models.try_out("stand-in")
    assert provider.headers[-1]["Authorization"] == f"Bearer {provider.env['OPENAI_API_KEY']}"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (("nobody", "m"), "no provider nobody"),
        (("custom", "m", ""), "must be an address"),
        (("custom", "m", "localhost:1234"), "must be an address"),
        (("azure", "m"), "in place of RESOURCE"),
        (("vllm", " "), "name is empty"),
        (("custom", "m", "http://token@localhost/v1"), "holds a secret"),
        (("custom", "m", "http://localhost/v1?api_key=abc"), "holds a secret"),
        (("custom", "m", f"http://localhost/{KEY}", KEY), "holds a secret"),
        (("openai", "sk-pasted-into-the-wrong-field-0123"), "holds a secret"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(fresh, fields, cause):
    with pytest.raises(SaysoError, match=cause):
        fresh.models.connect(*fields)
    assert names(fresh) == ["local"]


def test_a_file_that_is_no_model_does_not_become_the_default(fresh, tmp_path):
    (tmp_path / "notes.gguf").write_text("Just notes.")
    for source, cause in [
        (tmp_path / "notes.gguf", "is not in GGUF form"),
        (tmp_path / "absent.gguf", "No such file"),
        (tmp_path, "Is a directory"),
        ("llama3", "No such file"),
        ("~nobody-at-all/m.gguf", "cannot be read"),
        ("a\0b", "cannot be read"),
    ]:
        with pytest.raises(SaysoError, match=cause):
            fresh.models.add_local(str(source))
    assert names(fresh) == ["local"]


def test_the_built_in_model_states_its_size_and_waits_for_a_click(fresh):
    [model] = fresh.models.all()
    assert "GB to download" in model.download and not model.activity and not model.ready
    with pytest.raises(SaysoError, match="built in"):
        fresh.models.remove(model.id)
