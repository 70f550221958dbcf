"""Reads a call's arguments as the model meant them, where that is clear.

Any other unknown argument is still refused: to ignore `cwd` or `append` would do something else
than was asked.
"""

import re
from contextlib import suppress
from typing import Any, get_args, get_origin

import msgspec

from actors.tools.base import Arguments

_OTHER_NAMES = {
    "file_path": "path file filename file_name filepath target_file absolute_path name",
    "path": "file_path dir directory dir_path directory_path folder folder_path root file",
    "old_string": "old old_str old_text old_content old_value search find original",
    "new_string": "new new_str new_text new_content new_value replace replacement",
    "replace_all": "all global",
    "edits": "changes replacements",
    "content": "contents text file_text file_content data body",
    "command": "cmd script",
    "background": "run_in_background is_background",
    "query": "pattern regex search q text search_term glob id",
    "glob": "include file_pattern",
    "context": "context_lines c",
    "files_only": "files_with_matches names_only",
    "offset": "start start_line line line_start",
    "limit": "lines max_lines num_lines line_count",
    "url": "uri link",
    "job_id": "id job",
    "agent": "subagent_type agent_type subagent",
    "name": "skill skill_name",
}
_REMARKS = ("description", "explanation", "reason", "justification", "thought", "comment", "title")
"""They tell a person why the call is made, and change nothing about it."""
_WRAPPERS = ("arguments", "parameters", "args", "input")
_STATUSES = {
    "done": "completed",
    "complete": "completed",
    "todo": "pending",
    "not_started": "pending",
}
_TEXTS = ("old_string", "new_string", "content", "query", "job_id")


def as_meant(given: dict[str, Any], arguments: type[Arguments]) -> dict[str, Any]:
    fields = {field.name: field for field in msgspec.structs.fields(arguments)}
    if len(given) == 1 and (name := next(iter(given))) in _WRAPPERS and name not in fields:
        given = given[name] if isinstance(given[name], dict) else given
    meant = {name: value for name, value in given.items() if value is not None}
    if "files_only" in fields and meant.get("output_mode") in ("content", "files_with_matches"):
        meant.setdefault("files_only", meant.pop("output_mode") != "content")
    for name in [name for name in meant if name not in fields]:
        word = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", name.strip(" -")).lower()
        others = (each for each in fields if word in _OTHER_NAMES.get(each, "").split())
        field = word if word in fields else next(others, "")
        if field and meant.get(field, meant[name]) == meant[name]:
            meant[field] = meant.pop(name)
        elif word in _REMARKS or _is_so_anyway(word, meant[name], "path" in fields):
            del meant[name]
        elif word != name and word not in meant:
            meant[word] = meant.pop(name)
    if "offset" in fields and "limit" not in meant:
        _count_lines(meant)
    for name in fields.keys() & meant.keys():
        meant[name] = _value(name, meant[name], fields[name].type)
    return meant


def _is_so_anyway(word: str, value: object, walks: bool) -> bool:
    if word == "encoding":
        return str(value).lower() in ("utf-8", "utf8")
    return walks and value is True and word in ("recursive", "n", "line_numbers")


def _count_lines(meant: dict[str, Any]) -> None:
    """A last line becomes a number of lines."""
    for name in meant.keys() & {"end", "end_line", "line_end"}:
        with suppress(TypeError, ValueError):
            if (count := int(meant[name]) - max(int(meant.get("offset", 1)), 1) + 1) > 0:
                meant["limit"] = count
                del meant[name]


def _value(name: str, value: Any, annotation: Any) -> Any:
    if name in _TEXTS and type(value) is int:
        return str(value)
    if name == "status" and isinstance(value, str):
        word = re.sub("[ -]", "_", value.lower())
        return _STATUSES.get(word, word)
    if get_origin(annotation) is tuple and issubclass(item := get_args(annotation)[0], Arguments):
        if isinstance(value, str):
            with suppress(msgspec.DecodeError, RecursionError):
                value = msgspec.json.decode(value)
        items = value if isinstance(value, list) else [value]
        return [as_meant(each, item) if isinstance(each, dict) else each for each in items]
    return value
