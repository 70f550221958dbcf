"""A tool's arguments: their schema for the model, and reading them from its JSON."""

from functools import cache
from typing import Any, get_args, get_origin

import msgspec

from actors.tools.base import Arguments, ArgumentsT, Tool, ToolError
from actors.tools.loose_arguments import as_meant
from events.content import ToolSpec
from store.errors import explain_invalid


class OpenArguments(Arguments, frozen=True):
    """For a tool that checks its own arguments: any JSON object, as the model gave it."""

    json: str


def spec_of(tool: Tool[Any]) -> ToolSpec:
    """Names and types only: the schema is in every request, and the harness explains it."""
    schema = _object_schema(tool.arguments)
    return ToolSpec(name=tool.name, schema=msgspec.json.encode(schema).decode())


def _object_schema(arguments: type[Arguments]) -> dict[str, object]:
    fields = msgspec.structs.fields(arguments)
    schema: dict[str, object] = {
        "type": "object",
        "properties": {field.name: _schema_of(field.type) for field in fields},
    }
    if required := [field.name for field in fields if field.required]:
        schema["required"] = required
    return schema


def parse_arguments(tool: Tool[ArgumentsT], text: str) -> ArgumentsT:
    """Forgives what models often get wrong, such as "5" for 5 and null for an omission."""
    try:
        given = msgspec.json.decode(text.strip() or "{}")
        if isinstance(given, str):  # The model encoded the object twice.
            given = msgspec.json.decode(given)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _refusal(tool, f"The arguments are not valid JSON ({error})") from error
    if given is None:
        given = {}
    if not isinstance(given, dict):
        raise _refusal(tool, "The arguments are not a JSON object")
    if tool.arguments is OpenArguments:
        given = {"json": msgspec.json.encode(given).decode()}
    present = as_meant(given, tool.arguments)
    try:
        return msgspec.convert(present, tool.arguments, strict=False)
    except msgspec.ValidationError as error:
        raise _refusal(tool, explain_invalid(error)) from error


@cache
def _schema_of(annotation: object) -> dict[str, object]:
    if get_origin(annotation) is tuple and issubclass(item := get_args(annotation)[0], Arguments):
        return {"type": "array", "items": _object_schema(item)}
    schema = msgspec.json.schema(annotation)
    # An optional argument is simply left out, and some providers reject unions.
    choices = [choice for choice in schema.get("anyOf", [schema]) if choice != {"type": "null"}]
    return {key: value for key, value in choices[0].items() if key in ("type", "enum", "items")}


def _refusal(tool: Tool[Any], problem: str) -> ToolError:
    if tool.arguments is OpenArguments:
        return ToolError(f"{problem}. Follow the tool's schema.")
    expected = ", ".join(
        f"{field.name} ({_schema_of(field.type).get('type', 'choice')}"
        f"{'' if field.required else ', optional'})"
        for field in msgspec.structs.fields(tool.arguments)
    )
    return ToolError(f"{problem}. {tool.name} takes: {expected or 'no arguments'}.")
