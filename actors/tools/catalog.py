"""What the model is told of the built-in tools. Their code loads only for the first call."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from events.content import ToolSpec
from events.tools import ToolsOffered
from store.parse_cache import parsed_once

ALIASES = {"help": "instruct"}
"""The model may call a tool by these names, but is not told of them."""


class _Entry(Struct):
    spec: ToolSpec
    read_only: bool
    needed_variable: str


def tools_offered(environment: Mapping[str, str]) -> ToolsOffered:
    entries = [
        entry
        for entry in parsed_once(Path(__file__).parent, ".py", _read_table, list[_Entry])
        if not entry.needed_variable or environment.get(entry.needed_variable, "").strip()
    ]
    return ToolsOffered(
        tuple(entry.spec for entry in entries),
        tuple(entry.spec.name for entry in entries if entry.read_only),
    )


def _read_table() -> list[_Entry]:
    from actors.tools.arguments import spec_of
    from actors.tools.table import BUILT_IN

    return [_Entry(spec_of(tool), tool.read_only, tool.needed_variable) for tool in BUILT_IN]
