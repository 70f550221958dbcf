"""The built-in tools by name, and their arguments to and from JSON."""

from collections.abc import Mapping
from functools import cache
from typing import Any, get_args, get_origin

import msgspec

from actors.tools.base import Arguments, ArgumentsT, Tool, ToolError
from actors.tools.bash_exec import BashExec
from actors.tools.bash_jobs import BashJobKill, BashJobList, BashJobWait
from actors.tools.edit_file import EditFile
from actors.tools.http_request import HttpRequest
from actors.tools.instruct import Instruct
from actors.tools.list_files import ListFiles
from actors.tools.load_skill import LoadSkill
from actors.tools.loose_arguments import as_meant
from actors.tools.memory_tools import MemoryDelete, MemoryList, MemorySave, MemorySearch
from actors.tools.read_file import ReadFile
from actors.tools.recall import Recall
from actors.tools.search_local import SearchLocal
from actors.tools.sql_query import SqlQuery
from actors.tools.task import Task
from actors.tools.todo_write import TodoWrite
from actors.tools.web_scraper import WebScraper
from actors.tools.web_search import WebSearch
from actors.tools.wolfram_alpha import WolframAlpha
from actors.tools.write_file import WriteFile
from events.content import ToolSpec
from store.errors import explain_invalid

_ALL: tuple[Tool[Any], ...] = (
    BashExec(),
    BashJobList(),
    BashJobWait(),
    BashJobKill(),
    ReadFile(),
    WriteFile(),
    EditFile(),
    ListFiles(),
    SearchLocal(),
    Recall(),
    Instruct(),
    LoadSkill(),
    Task(),
    TodoWrite(),
    WebSearch(),
    WebScraper(),
    HttpRequest(),
    SqlQuery(),
    WolframAlpha(),
    MemorySave(),
    MemorySearch(),
    MemoryList(),
    MemoryDelete(),
)
TOOLS: dict[str, Tool[Any]] = {tool.name: tool for tool in _ALL}
ALIASES = {"help": Instruct.name}
"""The model may call a tool by these names, but is not told of them."""


class OpenArguments(Arguments, frozen=True):
    """For a tool that checks its own arguments: any JSON object, as the model gave it."""

    json: str


def offered_tools(environment: Mapping[str, str]) -> dict[str, Tool[Any]]:
    return {name: tool for name, tool in TOOLS.items() if tool.is_offered(environment)}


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
