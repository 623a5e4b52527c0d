"""The Responses API, for the models that take tools no other way."""

import json

import pytest

from agent.models.providers import PROVIDERS
from agent.models.reply import ModelFailure
from agent.runtime import connections
from tests.support.asking import ask
from tests.support.failure_cases import ANN, CUT
from tests.support.provider import Raw, error

MODEL = "gpt-6-luna"
THOUGHT = {
    "type": "reasoning",
    "id": "rs_1",
    "summary": [{"type": "summary_text", "text": "Ann is owed."}],
    "encrypted_content": "sealed",
}


def function_call(arguments, id="fc_1"):
    return {"type": "function_call", "id": id, "call_id": id, "name": "pay", "arguments": arguments}


def message(text):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": content}


def item_events(item):
    """An item begins empty, grows by deltas, and is then repeated whole."""
    if item["type"] == "reasoning":
        yield "output_item.added", {"item": {"type": "reasoning", "id": item["id"], "summary": []}}
        empty = {"type": "summary_text", "text": ""}
        yield "reasoning_summary_part.added", {"summary_index": 0, "part": empty}
        text = item["summary"][0]["text"]
        yield "reasoning_summary_text.delta", {"summary_index": 0, "delta": text}
    elif item["type"] == "message":
        yield "output_item.added", {"item": item | {"content": []}}
        yield "output_text.delta", {"content_index": 0, "delta": item["content"][0]["text"]}
    else:
        yield "output_item.added", {"item": item | {"arguments": ""}}
        for part in (item["arguments"][:7], item["arguments"][7:]):
            yield "function_call_arguments.delta", {"delta": part}
    yield "output_item.done", {"item": item}


def response(*items, status="completed", **fields):
    details = {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {}}
    usage = {"input_tokens": 30, "output_tokens": 4, "total_tokens": 34, **details}
    head = {"id": "resp_1", "object": "response", "created_at": 0, "model": MODEL, "output": []}
    events = [("created", {"response": head | {"status": "in_progress"}})]
    for index, item in enumerate(items):
        place = {"output_index": index, "item_id": item["id"]}
        events += [(kind, place | event) for kind, event in item_events(item)]
    if status:
        whole = head | {"status": status, "output": list(items), "usage": usage, **fields}
        events.append((status, {"response": whole}))
    lines = (
        f"event: response.{kind}\ndata: {json.dumps({'type': f'response.{kind}', **event})}\n\n"
        for kind, event in events
    )
    return Raw("".join(lines).encode())


@pytest.mark.parametrize("name", ["gpt-5.4", "gpt-5.6-terra", MODEL, "o3-pro", "gpt-5.1-codex"])
def test_these_models_need_it(name):
    assert PROVIDERS["openai"].needs_responses(name)
    assert not PROVIDERS["custom"].needs_responses(name)


@pytest.mark.parametrize("name", ["gpt-5-mini", "gpt-5.1", "gpt-4o", "o3"])
def test_these_models_do_not(name):
    assert not PROVIDERS["openai"].needs_responses(name)


def test_a_gated_turn_with_its_reasoning_sent_back(open_sayso, provider, bank, monkeypatch):
    monkeypatch.setattr(connections, "provider_at", lambda url: PROVIDERS["openai"])
    provider.will(response(THOUGHT, function_call(json.dumps(ANN))), response(message("Paid.")))
    chat = open_sayso(**bank.env, SAYSO_MODEL=MODEL).chat()
    chat.send("Pay Ann.", tools=["pay"], tool_choice="pay", max_tokens=99, system_prompt="Be kind.")
    state = chat.wait(60)
    card, reply = state.waiting_calls[0].card, state.round.reply.event
    assert (reply.reasoning, reply.usage.input, reply.usage.output) == ("Ann is owed.", 30, 4)
    chat.approve(card.call, card.digest)
    assert chat.wait(60).turn.answer.text == "Paid."

    first, second = provider.requests
    assert first["tool_choice"] == {"type": "function", "name": "pay"}
    assert (first["max_output_tokens"], first["store"]) == (99, False)
    assert first["include"] == ["reasoning.encrypted_content"]
    assert (first["tools"][0]["name"], first["tools"][0]["strict"]) == ("pay", False)
    system, user, thought, proposal, result = second["input"]
    assert (system["content"], user["content"]) == ("Be kind.", "Pay Ann.")
    assert thought.items() >= {k: THOUGHT[k] for k in ("summary", "encrypted_content")}.items()
    assert "index" not in json.dumps(thought)
    assert json.loads(proposal["arguments"]) == ANN
    assert (proposal["call_id"], result["call_id"]) == (card.call, card.call)
    assert result["output"] == "Paid 10.0 to ann."
    assert bank.ran == [ANN]


def test_parallel_and_cut_calls_keep_their_text(model_of, provider):
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    provider.will(response(function_call("{}"), function_call(CUT, "fc_2"), **cut))
    reply = ask(model_of("openai", MODEL), strict=True)

    assert [call.arguments for call in reply.calls] == ["{}", CUT]
    assert reply.finish == "length"
    assert provider.requests[0]["tools"][0]["strict"] is True


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (response(message("I have pa"), status=None), "cut off"),
        (response(status="failed", error={"code": "server_error", "message": "Oops"}), "Oops"),
        (response(status="failed", error={"code": "invalid_prompt", "message": "Bad"}), "Bad"),
        (response(status="incomplete", incomplete_details={"reason": "content_filter"}), "filter"),
        (error(429, "Sorry.", "insufficient_quota"), "out of credit"),
        (error(401, "No."), "refused the API key"),
        (error(400, "Too long.", "context_length_exceeded"), "context window"),
    ],
)
def test_its_failures_are_explained(model_of, provider, reply, words):
    provider.will(reply)

    with pytest.raises(ModelFailure, match=words):
        ask(model_of("openai", MODEL))
    assert len(provider.requests) == 1


def test_a_deployment_of_any_name_moves_to_it_when_the_server_says_so(model_of, provider):
    refusal = {"error": {"message": "Function tools are unsupported.", "param": "reasoning_effort"}}
    provider.will(Raw(json.dumps(refusal).encode(), 400), *[response(message("Hi."))] * 2)
    model = model_of("azure", "our-deployment")

    assert [ask(model).text, ask(model).text] == ["Hi.", "Hi."]
    assert ["input" in request for request in provider.requests] == [False, True, True]
