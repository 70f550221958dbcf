"""The shape of all that a log holds. Run as a module, it adds what is new to `schema.json`."""

import json
import sys
from pathlib import Path

import msgspec
from msgspec import inspect

from events.vocabulary import EVENT_TYPES
from store.memory.log import EntryDeleted, EntrySaved, MemoryStarted, NoteSettled

FROZEN = Path(__file__).with_name("schema.json")


def current():
    """Each struct's fields by name. A field's `type` lists its alternatives."""
    structs = {}
    for kind in (*EVENT_TYPES.values(), MemoryStarted, EntrySaved, EntryDeleted, NoteSettled):
        _alternatives(inspect.type_info(kind), structs)
    return json.loads(json.dumps(structs))


def _alternatives(info, structs):
    match info:
        case inspect.Metadata():
            return _alternatives(info.type, structs)
        case inspect.UnionType():
            return sorted(name for each in info.types for name in _alternatives(each, structs))
        case inspect.LiteralType():
            return sorted(map(repr, info.values))
        case inspect.VarTupleType():
            return [f"[{name}]" for name in _alternatives(info.item_type, structs)]
        case inspect.TupleType():
            items = ("|".join(_alternatives(each, structs)) for each in info.item_types)
            return [f"({', '.join(items)})"]
        case inspect.StructType():
            name = f"{info.tag_field}={info.tag}" if info.tag else info.cls.__name__
            if name not in structs:
                structs[name] = {}  # First, since a struct may hold itself.
                structs[name] = {field.encode_name: _field(field, structs) for field in info.fields}
            return [name]
    return [type(info).__name__.removesuffix("Type").lower()]


def _field(field, structs):
    shape = {"type": _alternatives(field.type, structs)}
    if field.required:
        return shape
    is_made = field.default is msgspec.NODEFAULT
    default = field.default_factory() if is_made else field.default
    return shape | {"default": msgspec.to_builtins(default)}


def breaks(frozen, now):
    """The changes after which an old log would be refused or misread."""
    for name, fields in frozen.items():
        if name not in now:
            yield f"{name} is gone"
            continue
        for key, old in fields.items():
            new = now[name].get(key)
            if new is None:
                yield f"{name}.{key} is gone"
            elif not set(old["type"]) <= set(new["type"]):
                yield f"{name}.{key} has another type"
            # Settings are logged in full, so the defaults of those known here are never read.
            elif (
                name != "Settings"
                and "default" in old
                and new.get("default", ...) != old["default"]
            ):
                yield f"{name}.{key} has another default"
        for key, new in now[name].items():
            if key not in fields and "default" not in new:
                yield f"{name}.{key} is new and has no default"


if __name__ == "__main__":
    if problems := list(breaks(json.loads(FROZEN.read_text()), current())):
        sys.exit("\n".join(problems))
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in sorted(current().items()))
    FROZEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
