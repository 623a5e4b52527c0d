"""What a small model is asked. Choosing calls and wording an answer are separate, short jobs."""

import json
from collections.abc import Sequence
from typing import Any

from agent.core.jsontext import Json
from agent.models.local import examples
from agent.models.local.examples import Chosen, Example
from agent.models.local.history import Done, Exchange

MOST_CALLS = 8
REMEMBERED = 3
LONGEST_HINT = 100
CHOOSE = (
    "You pick the function calls that a request needs, and reply with them as a JSON list. "
    "Use the request's own values, and make one call for each thing that is asked. "
    "Reply [] when no function does what is asked, "
    "and for small talk, writing and general knowledge."
)
ANSWER = "You report the results of tools. Use only the values in the results."
REPORT = "Tell me the answer, with its values, in one short sentence."
CHAT = "You are a friendly assistant. Keep your answers short."


def choosing(system: str, functions: Sequence[Json], history: Sequence[Exchange]) -> list[Json]:
    messages = [_say("system", f"{CHOOSE}\n\n{system}".strip())]
    listing = "\n".join(map(_signature, functions))
    taught = examples.for_built_in(functions)
    for example in () if taught else examples.GENERAL:
        messages += [_request(example.listing, example.request), _calls(example.calls)]
    *earlier, current = history[-REMEMBERED:]
    taught += [Example(e.question, [(c.name, c.arguments) for c in e.done]) for e in earlier]
    for example in taught:
        messages += [_request(listing, example.request), _calls(example.calls)]
        listing = ""
    known = [call for exchange in history[-2:] for call in exchange.done if call.result]
    facts = f"{_results(known, 500)}\n" if known else ""
    return [*messages, _request(listing, current.question, facts)]


def answering(system: str, current: Exchange) -> list[Json]:
    question = f"Question: {current.question}\n\n{_results(current.done)}\n\n{REPORT}"
    return [_say("system", f"{ANSWER}\n\n{system}".strip()), _say("user", question)]


def chatting(system: str, history: Sequence[Exchange]) -> list[Json]:
    messages = [_say("system", system or CHAT)]
    # Shown a question whose call had no result, it would make one up.
    for exchange in history:
        if any(call.result is None for call in exchange.done):
            continue
        messages.append(_say("user", exchange.question))
        if exchange.answer:
            messages.append(_say("assistant", exchange.answer))
    return messages


def calls_schema(functions: Sequence[Json], at_least: int, at_most: int) -> Json:
    """The reply's grammar, which is what makes every tool_choice hold."""
    options = [
        {
            "type": "object",
            "properties": {
                "name": {"const": function["name"]},
                "arguments": _shape({"properties": {}, **function.get("parameters", {})}),
            },
            "required": ["name", "arguments"],
            "additionalProperties": False,
        }
        for function in functions
    ]
    return {"type": "array", "minItems": at_least, "maxItems": at_most, "items": {"anyOf": options}}


def _shape(schema: Any) -> Json:
    """Keep the keywords that llama.cpp can always turn into a grammar. The gate checks the rest."""
    if not isinstance(schema, dict):
        return {}
    shape = {key: schema[key] for key in ("type", "enum", "const") if key in schema}
    if options := schema.get("anyOf") or schema.get("oneOf"):
        shape = {"anyOf": [_shape(option) for option in options]}
    if "items" in schema:
        shape["items"] = _shape(schema["items"])
    if "properties" in schema:
        properties = {name: _shape(child) for name, child in schema["properties"].items()}
        required = [name for name in schema.get("required", []) if name in properties]
        shape |= {"type": "object", "properties": properties, "required": required}
        shape["additionalProperties"] = False
    return shape


def _request(listing: str, question: str, facts: str = "") -> Json:
    functions = f"Functions:\n{listing}\n\n" if listing else ""
    return _say("user", f"{functions}{facts}Request: {question}")


def _signature(function: Json) -> str:
    parameters = function.get("parameters", {})
    properties = {
        n: s if isinstance(s, dict) else {} for n, s in parameters.get("properties", {}).items()
    }
    listed = ", ".join(
        f"{name}{'' if name in parameters.get('required', []) else '?'}: {_type(schema)}"
        for name, schema in properties.items()
    )
    hints = "".join(
        f"\n  {name}: {_one_line(schema['description'])[:LONGEST_HINT]}"
        for name, schema in properties.items()
        if schema.get("description")
    )
    return f"{function['name']}({listed}): {_one_line(function.get('description', ''))}{hints}"


def _type(schema: Json) -> str:
    if "enum" in schema:
        return "|".join(map(_dumps, schema["enum"][:12]))
    options = [each for each in schema.get("anyOf", []) if isinstance(each, dict)]
    kinds = [str(schema["type"])] if "type" in schema else [_type(each) for each in options]
    return "number" if "number" in kinds else next(iter(kinds), "any")


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _results(done: Sequence[Done], limit: int = 1500) -> str:
    return "Results:\n" + "\n".join(f"{call} = {(call.result or '')[:limit]}" for call in done)


def _calls(calls: Sequence[Chosen]) -> Json:
    return _say("assistant", _dumps([{"name": name, "arguments": args} for name, args in calls]))


def _say(role: str, content: str) -> Json:
    # llama.cpp reads "<|im_end|>" in a message as the real end of that message.
    return {"role": role, "content": content.replace("<|", "< |")}


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
