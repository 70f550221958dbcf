"""Properties of the parsers for what a model writes, and for what its tools read."""

import json

import msgspec

from actors.llm.text_calls import with_text_as_calls
from actors.llm.wire.base import Reply
from actors.llm.wire.schemas import is_closed, portable_schema
from actors.tools.arguments import parse_arguments
from actors.tools.base import ToolError
from actors.tools.loose_match import UnclearIndentation, loose_matches, restyled
from actors.tools.notebook import as_cells, as_saved
from actors.tools.table import TOOLS
from actors.world.lookalike import plain
from tests.fuzz.holding import loggable


def _visible(text):
    return plain("".join(plain(text).split()))


def loose_edit(data):
    """The input is a file, a quotation and its replacement, with `|` between them."""
    text, old, new = (data + b"||").decode(errors="replace").split("|")[:3]
    spans = list(loose_matches(text, old))
    for start, end in spans[:3]:
        assert _visible(text[start:end]) == _visible(old)
        try:
            (first, last), styled = restyled(text, (start, end), old, new)
        except UnclearIndentation:
            continue
        assert not _visible(text[first:start] + text[end:last]), "it replaces more than was quoted"
        assert _visible(styled) == _visible(new), "it writes other words than the model's"
    return bool(spans)


def arguments(data):
    """What a tool takes, it takes in the same way when it is spelled out."""
    taken = 0
    for tool in TOOLS.values():
        try:
            parsed = parse_arguments(tool, data.decode(errors="replace"))
        except ToolError as error:
            assert loggable(str(error))
            continue
        assert loggable(parse_arguments(tool, loggable(parsed).decode())) == loggable(parsed)
        taken += 1
    return bool(taken)


def notebook(data):
    text = data.decode(errors="replace")
    if (cells := as_cells("a.ipynb", text)) is None:
        return False
    assert loggable(cells) and cells.count("[Cell ") >= len(json.loads(text)["cells"])
    for saved, _ in as_saved(text, cells, ""):
        assert "".join(json.loads(f'["{saved}"]')) == cells
    return True


def text_calls(data):
    reply = Reply(text=data.decode(errors="replace"), finish="stop")
    read = with_text_as_calls(reply, ("read_file",))
    assert read == reply or (read.calls and not read.text)
    for call in read.calls:
        assert call.name == "read_file" and isinstance(json.loads(call.arguments), dict)
    return bool(loggable(read) and read.calls)


def schema(data):
    """A tool's schema has been decoded and encoded once by the time it gets here."""
    try:
        text = msgspec.json.encode(msgspec.json.decode(data)).decode()
    except (ValueError, RecursionError):
        return False
    portable = portable_schema(text)
    root = msgspec.json.decode(portable)
    assert root["type"] == "object" and isinstance(root["properties"], dict)
    assert not root.keys() & {"anyOf", "oneOf", "allOf", "$ref", "not", "enum", "const"}
    assert portable_schema(portable) == portable
    assert not is_closed(portable) or root["additionalProperties"] is False
    return True
