"""Formats events and actor state for the debugger."""

from array import array
from collections import deque
from collections.abc import Iterator, Mapping
from zlib import crc32

import msgspec

from events.content import Content, TextPart
from events.harness import HarnessEntry, Instructions, Skill, Template
from events.runtime.routing import Listener
from events.text import one_line, visible
from events.units import format_bytes
from store.blobs import Blobs, text_or_problem

_SCALARS = (str, bytes, int, float, type(None))
_SEQUENCES = (list, tuple, deque, array)
_PACKAGES = ("actors.", "events.", "harness.", "store.")
_TEXT_CHARS = 60
_BRIEF_CHARS = 150
_BRIEF_ITEMS = 4
_BRIEF_DEPTH = 4
_OUTLINE_ITEMS = 20
_OUTLINE_COLUMNS = 78
_DEEPEST = 12


def is_frozen(value: object) -> bool:
    if isinstance(value, msgspec.Struct):
        return value.__struct_config__.frozen
    return bool(getattr(getattr(type(value), "__dataclass_params__", None), "frozen", False))


def is_state(value: object) -> bool:
    """Whether events can change a value. Locks, sockets and the like belong to an actor's task."""
    plain = (*_SCALARS, *_SEQUENCES, dict, set, frozenset, bytearray, type)
    return isinstance(value, plain) or type(value).__module__.startswith(_PACKAGES)


def members(value: object) -> list[tuple[str, object]] | None:
    """List a value's members, each with its path step (`.name`, `[3]`). None for a plain value."""
    if isinstance(value, _SCALARS):
        return None
    if isinstance(value, Mapping):
        return [(f"[{_key_label(key)}]", item) for key, item in value.items()]
    if isinstance(value, _SEQUENCES) and not hasattr(value, "_fields"):
        return [(f"[{index}]", item) for index, item in enumerate(value)]
    if isinstance(value, msgspec.Struct):
        names = list(value.__struct_fields__)
    elif not (names := list(getattr(value, "_fields", None) or getattr(value, "__dict__", ()))):
        return None
    if isinstance(value, Listener):  # The engine sets these, and they are not its own state.
        names = [name for name in names if name not in ("record", "views", "peers")]
    return [
        (f".{name.lstrip('_')}", item)
        for name in names
        if is_state(item := getattr(value, name)) and not name.endswith("cache")
        # A view that is only referred to here is shown under its own name.
        if not (isinstance(item, Listener) and item.name)
    ]


def _key_label(key: object) -> str:
    """Shorten a dictionary key. A checksum keeps long keys with the same start distinct."""
    text = str(key)
    label = one_line(text, _TEXT_CHARS)
    return label if label == text else f"{label}#{crc32(text.encode(errors='replace')):08x}"


def given_members(value: object) -> list[tuple[str, object]] | None:
    """Like `members`, but without the fields that hold their default, which the log omits too.

    An actor's own state is not frozen, and keeps them: its first value says as much as any other.
    """
    parts = members(value)
    if parts is None or not (isinstance(value, msgspec.Struct) and is_frozen(value)):
        return parts
    fields, defaults = value.__struct_fields__, value.__struct_defaults__
    optional = zip(reversed(fields), reversed(defaults), strict=False)
    unset = {f".{name}" for name, default in optional if getattr(value, name) == default}
    return [(step, item) for step, item in parts if step not in unset]


def stand_in(value: object) -> str:
    """A short placeholder for harness text and other long content. Empty for other values."""
    match value:
        case HarnessEntry() | Skill() | Template():
            return f"<{one_line(value.name, _TEXT_CHARS)}>"
        case Instructions():
            return "<instructions>"
        case TextPart() if value.source.kind == "harness":
            return f"<harness {one_line(value.source.name, _TEXT_CHARS)}>"
        case Content():
            return f"<blob, {format_bytes(value.size_bytes)}>" if value.blob else brief(value.text)
    return ""


def brief(value: object, depth: int = 0) -> str:
    """Describe a value on one short line."""
    if words := stand_in(value):
        return words
    if isinstance(value, str):
        return repr(value if len(value) <= _TEXT_CHARS else value[:_TEXT_CHARS] + "…")
    if isinstance(value, set | frozenset):
        value = sorted(value, key=repr)
    if (parts := given_members(value)) is None:
        return one_line(repr(round(value, 3) if isinstance(value, float) else value), _TEXT_CHARS)
    is_list = isinstance(value, _SEQUENCES)
    shown = parts[:_BRIEF_ITEMS] if depth < _BRIEF_DEPTH else []
    items = [
        brief(item, depth + 1) if is_list else f"{step.strip('.[]')}={brief(item, depth + 1)}"
        for step, item in shown
    ]
    if len(parts) > len(shown):
        items.append("…")
    inside = one_line(", ".join(items), _BRIEF_CHARS)
    if is_list or isinstance(value, Mapping):
        return f"[{inside}]" if is_list else f"{{{inside}}}"
    return f"{type(value).__name__}({inside})"


def in_full(value: object, blobs: Blobs, indent: str = "") -> Iterator[str]:
    """List an event's fields in full, including the text of the blobs that it cites."""
    for step, item in given_members(value) or ():
        label = f"{indent}{step.removeprefix('.')}:"
        if isinstance(item, Content):
            if item.blob:
                label += f" (blob {visible(item.blob[:12])})"
            item = text_or_problem(blobs, item)
        if isinstance(item, str) and "\n" in item:
            yield label
            yield from (f"{indent}  | {line}" for line in visible(item).split("\n"))
        elif isinstance(item, str):
            yield f"{label} {visible(item) if item and item == item.strip() else repr(item)}"
        elif (parts := given_members(item)) and not _is_short_row(item, parts):
            yield label
            yield from in_full(item, blobs, indent + "  ")
        else:
            yield f"{label} {brief(item)}"


def _is_short_row(value: object, parts: list[tuple[str, object]]) -> bool:
    is_numbers = isinstance(value, tuple) and all(isinstance(item, int) for _, item in parts)
    return is_numbers and len(parts) <= _BRIEF_ITEMS


def outline(value: object, indent: str = "") -> Iterator[str]:
    """Show state as an indented tree. A long list is cut to its newest items."""
    parts = given_members(value) or []
    if isinstance(value, (*_SEQUENCES, Mapping)) and len(parts) > _OUTLINE_ITEMS:
        yield f"{indent}… {len(parts) - _OUTLINE_ITEMS:,} earlier"
        parts = parts[-_OUTLINE_ITEMS:]
    for step, item in parts:
        label, words = f"{indent}{step.removeprefix('.')}:", brief(item)
        is_whole = len(label + words) < _OUTLINE_COLUMNS and "…" not in words
        if is_whole or stand_in(item) or not given_members(item) or len(indent) > 2 * _DEEPEST:
            yield f"{label} {words}"
        else:
            yield label
            yield from outline(item, indent + "  ")
