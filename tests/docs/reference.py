"""Writes the reference, and the architecture page's last table, from the code: `make reference`."""

from argparse import _SubParsersAction
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args, get_origin

import msgspec

from events.commands import COMMANDS
from events.settings import Settings
from events.vocabulary import EVENT_TYPES
from store.config.settings import describe_setting, format_setting, setting_fields
from tests.docs import protocol
from troupe.arguments import build_parser

PAGE = Path(__file__).parents[2] / "docs" / "reference.md"
ARCHITECTURE = PAGE.with_name("architecture.md")


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines
    )


def option_rows(parser, skipped=()):
    for action in parser._actions:
        if action.dest not in ("help", "command", *skipped):
            value = (
                " ".join(action.metavar) if isinstance(action.metavar, tuple) else action.metavar
            )
            value = value or "|".join(action.choices or ())
            value = f"[{value}]" if action.nargs in ("?", "*") else value
            yield [
                f"`{' '.join(filter(None, (*action.option_strings, value)))}`",
                action.help or "",
            ]


def command_line():
    parser = build_parser()
    yield "## Command line\n\n`troupe` starts a session. `troupe fork` takes its options too."
    yield table(["Option", "Does"], option_rows(parser))
    [commands] = [action for action in parser._actions if isinstance(action, _SubParsersAction)]
    session_options = [action.dest for action in parser._actions]
    rows = []
    for name, command in commands.choices.items():
        rows.append([f"**`troupe {name}`**", f"**{command.description}**"])
        rows += option_rows(command, session_options if name == "fork" else ())
    yield table(["Command", "Does"], rows)


def setting_rows():
    for name, info in setting_fields().items():
        kind, default = get_args(info.type)[0], format_setting(name, getattr(Settings(), info.name))
        values = f" ({', '.join(get_args(kind))})" if get_origin(kind) is Literal else ""
        yield [f"`{name}`", f"`{default}`" if default else "", describe_setting(name) + values]


def event_rows():
    by_topic = sorted(EVENT_TYPES.items(), key=lambda item: item[1].__module__)
    for topic, events in groupby(by_topic, lambda item: item[1].__module__):
        for index, (name, kind) in enumerate(events):
            fields = ", ".join(field.encode_name for field in msgspec.structs.fields(kind))
            yield ["" if index else topic.removeprefix("events."), f"`{name}`", fields]


def page():
    slash = (
        [f"`/{name} {command.usage}".rstrip() + "`", command.help]
        for name, command in COMMANDS.items()
    )
    sections = [
        "# Reference\n\nGenerated from the code by `make reference`.",
        *command_line(),
        "## Slash commands",
        table(["Command", "Does"], slash),
        "## Settings\n\n[Settings](settings.md) says where they go, and which source wins.",
        table(["Name", "Default", "Means"], setting_rows()),
        "## Events\n\nEach topic is a module of `events/`, which explains the fields. "
        "[The log](formats.md#the-log) gives the rest of a line.",
        table(["Topic", "Type", "Fields"], event_rows()),
    ]
    return "\n\n".join(sections) + "\n"


def architecture_page():
    header = ["Event", "Said by", "Applied by", "Decided on by"]
    prose = ARCHITECTURE.read_text().partition(table(header, []))[0]
    return prose + table(header, protocol.rows()) + "\n"


if __name__ == "__main__":
    ARCHITECTURE.write_text(architecture_page())
    PAGE.write_text(page())
