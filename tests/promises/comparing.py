"""What a program that was written for the release would miss in today's output."""

import json


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def fields(value, path=""):
    """Each field's path and type. A tagged object's fields go under its tag."""
    match value:
        case dict():
            path += f"<{value['type']}>" if isinstance(value.get("type"), str) else ""
            inner = (fields(each, f"{path}.{name}") for name, each in value.items())
            return {path}.union(*inner)
        case list():
            return set().union(*(fields(each, f"{path}[]") for each in value))
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def changes(old, new, path=""):
    """Every value that is gone or different. An object may gain fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            yield from changes(value, new.get(name, ...), f"{path}.{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from changes(*pair, f"{path}[{index}]")
    elif old != new:
        yield f"{path}: {old!r:.200} became {new!r:.200}"


def outline(records):
    """The events by which a script follows a run, with the fields that it would act on."""
    kept = {
        "turn_started": ("turn", "text"),
        "turn_finished": ("turn", "outcome"),
        "command_issued": ("name", "arguments"),
        "command_finished": ("failed",),
        "setting_changed": ("name", "value", "persist"),
        "question_answered": ("key", "by", "unattended"),
        "tool_finished": ("tool", "outcome"),
        "rules_added": ("rules",),
        "session_closed": ("reason", "status"),
    }
    return [
        (record["type"], record["actor"], *map(record.get, kept[record["type"]]))
        for record in records
        if record["type"] in kept
    ]
