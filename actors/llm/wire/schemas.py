"""Makes a tool's schema one that every provider takes, so that one tool cannot spoil a request.

Anthropic and OpenAI want a plain object at the root. A root that offers alternatives is widened to
one that allows them all; the tool's own server still checks what it is sent.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

_Schema = dict[str, Any]

_ALTERNATIVES = ("anyOf", "oneOf")
_REFUSED_AT_ROOT = (*_ALTERNATIVES, "allOf", "$ref", "not", "enum", "const")
_DEPTH_LIMIT = 4


@lru_cache(maxsize=1024)
def portable_schema(text: str) -> str:
    """The same text if it will do."""
    root = msgspec.json.decode(text)
    if not isinstance(root, dict):
        root = {}
    is_object = root.get("type") == "object" and isinstance(root.get("properties"), dict)
    if is_object and not any(key in root for key in _REFUSED_AT_ROOT):
        return text
    properties, required = _flatten(root, root, 0)
    plain = {key: value for key, value in root.items() if key not in _REFUSED_AT_ROOT}
    plain |= {"type": "object", "properties": properties, "required": required}
    if choices := _describe_choices(root):
        plain["description"] = f"{root.get('description') or ''} {choices}".lstrip()
    return msgspec.json.encode(plain).decode()


def is_closed(text: str) -> bool:
    """Whether each object requires all its properties and allows no other, as strict mode needs."""
    pending = [msgspec.json.decode(text)]
    while pending:
        match pending.pop():
            case list() as items:
                pending += items
            case dict() as node:
                properties = node.get("properties")
                if isinstance(properties, dict) or node.get("type") == "object":
                    required = _listed(node, "required")
                    has_all = all(name in required for name in properties or ())
                    if not has_all or node.get("additionalProperties") is not False:
                        return False
                pending += node.values()
    return True


def _flatten(schema: _Schema, root: _Schema, depth: int) -> tuple[_Schema, list[str]]:
    """Every property that it may have, and those that it must have whichever way it is met."""
    own = schema.get("properties")
    properties = dict(own) if isinstance(own, dict) else {}
    required = [name for name in _listed(schema, "required") if isinstance(name, str)]
    if depth == _DEPTH_LIMIT:
        return properties, required
    for each in (*_branches(schema, "allOf"), *_referred(schema, root)):
        more, needed = _flatten(each, root, depth + 1)
        properties, required = more | properties, required + needed
    for key in _ALTERNATIVES:
        ways = [_flatten(each, root, depth + 1) for each in _branches(schema, key)]
        forms: dict[str, list[object]] = {}
        for name, form in (pair for more, _ in ways for pair in more.items()):
            if form not in forms.setdefault(name, []):
                forms[name].append(form)
        for name, each_form in forms.items():
            properties.setdefault(
                name, each_form[0] if len(each_form) == 1 else {"anyOf": each_form}
            )
        if ways:
            required += [name for name in ways[0][1] if all(name in needed for _, needed in ways)]
    return properties, list(dict.fromkeys(required))


def _describe_choices(root: _Schema) -> str:
    """Tells the model what the flat schema no longer can."""
    branches = (each for key in _ALTERNATIVES for each in _branches(root, key))
    sets = dict.fromkeys(" + ".join(_flatten(each, root, 1)[1]) for each in branches)
    return f"Give {', or '.join(sets)}." if len(sets) > 1 and all(sets) else ""


def _listed(schema: _Schema, key: str) -> list[object]:
    value = schema.get(key)
    return value if isinstance(value, list) else []


def _branches(schema: _Schema, key: str) -> list[_Schema]:
    return [each for each in _listed(schema, key) if isinstance(each, dict)]


def _referred(schema: _Schema, root: _Schema) -> Iterator[_Schema]:
    """What a `$ref` into the same schema names, if anything."""
    start, *steps = str(schema.get("$ref")).split("/")
    target: object = root if start == "#" and steps else None
    for step in steps:
        target = target.get(step) if isinstance(target, dict) else None
    if isinstance(target, dict):
        yield target
