"""Turns a session's flags into a `Launch`, and refuses bad ones before any log is made."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from actors.base import Launch
from actors.terminal.device import has_terminal
from events.content import repair
from harness.places import places_of
from harness.templates import template_files
from store.config.endpoints import BUILT_IN
from store.config.settings import (
    Layer,
    environment_layer,
    file_layer,
    parse_setting,
    require_guards,
    setting_fields,
)
from store.config.trust import allowed_endpoints, load_repository
from store.errors import UsageError
from store.views.harness import not_among
from troupe.clients.pipe.client import PipeOptions
from troupe.commands.common import home, working_folder
from troupe.commands.terms import terms_of


def launch_of(arguments: Namespace) -> tuple[Launch, PipeOptions]:
    if arguments.prompt is not None and not arguments.prompt.strip():
        raise UsageError('-p needs a prompt, as in: troupe -p "explain this"')
    if arguments.detach and (arguments.json or arguments.result):
        raise UsageError(
            "A detached session prints nothing. Follow it with `troupe log --follow --json`."
        )
    flags = flags_of(arguments)
    check_names(flags.get("model", ""), flags.get("template", ""))
    check_guards(working_folder())
    options = PipeOptions(arguments.prompt, arguments.json, arguments.result)
    if first := repair(vars(arguments).get("first_prompt") or ""):
        is_interactive = has_window(options) and not options.result
        options = options._replace(first_prompt=first, prompt=None if is_interactive else first)
    has_typist = options.prompt is None and (options.has_person or arguments.detach)
    launch = Launch(
        Layer("flag", flags),
        arguments.yes,
        listen=arguments.listen,
        detached=arguments.detach,
        terms=terms_of(arguments, is_script=not has_typist),
    )
    return launch, options


def flags_of(arguments: Namespace) -> dict[str, Any]:
    written = {name: vars(arguments).get(name.replace("-", "_")) for name in setting_fields()}
    return {
        name: parse_setting(name, repair(text))
        for name, text in written.items()
        if text is not None
    }


def check_guards(folder: Path) -> None:
    """The session checks this too, but by then it has a log, which would be left behind."""
    repository = load_repository(home(), folder)
    require_guards([file_layer(home().settings), repository.layer, environment_layer(os.environ)])


def check_names(model: str, template: str, folder: Path | None = None) -> None:
    """Refuses a mistyped name before the session opens, which would keep it for a resume."""
    folder = folder or working_folder()
    if (provider := model.partition("/")[0]) not in BUILT_IN and model:
        from actors.llm.providers import unknown_provider

        problem = unknown_provider(model, allowed_endpoints(home(), folder))
        # The session asks whether a repository's endpoint is trusted.
        if problem and provider not in load_repository(home(), folder).endpoints.by_name:
            raise UsageError(problem)
    if template:
        places = places_of(home(), folder, os.environ).commands
        templates = [path.stem.lower() for place in places for path in template_files(place)]
        if template.lower() not in templates:
            place = f"They are the files in {home().prompts}."
            raise UsageError(f"{not_among('template', template, templates)} {place}")


def has_window(options: PipeOptions) -> bool:
    return options.has_person and has_terminal(os.environ) and options.prompt is None
