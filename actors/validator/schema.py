"""Reads a JSON Schema, and says where an answer departs from it. It is slow to import."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from jsonschema import Draft202012Validator, SchemaError, validators
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from events.regex import regex
from store.errors import UsageError, explain
from store.textfile import NotText, read_small_file

_FENCED = regex(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)
_TOLD_PROBLEMS = 5
_PROBLEM_CHARS = 300


class Misfit(Exception):
    """The message is for the model as well as the user."""


def read_schema(path: Path) -> str:
    """The schema as compact JSON. One that could not judge an answer is refused now."""
    try:
        text = read_small_file(path)
        schema = msgspec.json.decode(text)
        if not isinstance(schema, dict):
            raise UsageError(f'--output-schema: {path} must hold an object, as {{"type": ...}}.')
        _validator_class(schema).check_schema(schema)
        resource = Resource.from_contents(schema, DRAFT202012)
        broken = next(_broken_references(resource, Registry().resolver_with_root(resource)), None)
    except OSError as error:
        problem = explain(error)
    except NotText as error:
        problem = f"{path} {error}"
    except msgspec.DecodeError as error:
        problem = f"{path}: {error}"
    except RecursionError:
        problem = f"{path} is nested too deeply"
    except SchemaError as error:
        problem = f"{path} is not a JSON Schema. At {error.json_path}: {_cut(error.message)}"
    else:
        if broken is None:
            return _on_one_line(text)
        problem = f"{path} refers to {broken}, which is not in that file. Nothing else is read"
    raise UsageError(f"--output-schema: {problem}.")


def fitting_json(answer: str, schema_text: str) -> str:
    """The answer's JSON, on one line. Raises `Misfit`."""
    text = answer.strip()
    text = fenced[1] if (fenced := _FENCED.fullmatch(text)) else text
    schema = msgspec.json.decode(schema_text)
    # With a registry of its own, the validator never fetches a reference.
    validator = _validator_class(schema)(schema, registry=Registry())
    try:
        errors = list(islice(validator.iter_errors(msgspec.json.decode(text)), _TOLD_PROBLEMS))
    except msgspec.DecodeError as error:
        raise Misfit(f"it is not one JSON value ({error})") from None
    except RecursionError:
        raise Misfit("it is nested too deeply, or the schema refers to itself endlessly") from None
    if errors:
        raise Misfit("; ".join(f"{error.json_path}: {_cut(error.message)}" for error in errors))
    return _on_one_line(text)


def _validator_class(schema: dict[str, Any]) -> Any:
    names_draft = isinstance(schema.get("$schema"), str)
    return validators.validator_for(schema if names_draft else {}, default=Draft202012Validator)


def _broken_references(resource: Resource[Any], resolver: Any) -> Iterator[str]:
    contents = resource.contents if isinstance(resource.contents, dict) else {}
    for reference in filter(None, map(contents.get, ("$ref", "$dynamicRef"))):
        try:
            resolver.lookup(reference)
        except (Unresolvable, ValueError):
            yield reference
    for inner in resource.subresources():
        yield from _broken_references(inner, resolver.in_subresource(inner))


def _on_one_line(json_text: str) -> str:
    """Numbers keep their digits, which they might not if the text were decoded and encoded."""
    return msgspec.json.format(json_text, indent=-1)


def _cut(message: str) -> str:
    """A message starts with the value, which may be long, and ends with what is wrong."""
    half = _PROBLEM_CHARS // 2
    return message if len(message) <= _PROBLEM_CHARS else f"{message[:half]} … {message[-half:]}"
