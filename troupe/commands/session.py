"""`troupe`: a live session."""

import os
import sys
from argparse import Namespace
from collections.abc import AsyncIterator, Mapping
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace

from actors.base import Host, Launch
from actors.cast import CAST
from actors.input.signals import wanted_signals, watch_signals
from actors.llm.providers import unknown_provider
from actors.renderer.screen import theme_or_default
from actors.stage import Stage
from actors.terminal.device import Frame, Live, Terminal
from actors.terminal.text import Segment
from actors.terminal.theme import Theme
from actors.world.tasks import open_tasks
from events.content import repair
from harness.templates import template_files
from store.config.settings import (
    Layer,
    combine,
    environment_layer,
    file_layer,
    parse_setting,
    setting_fields,
)
from store.errors import UsageError
from store.log import LogWriter, is_being_written
from store.saved import read_saved
from store.sessions import (
    BundledSession,
    Session,
    create_session,
    find_session_or_saved,
    list_sessions,
)
from store.views.harness import not_among
from troupe.commands.common import environment_with_keys, home, tell_left_out, working_folder
from troupe.commands.menu import Menu
from troupe.commands.offers import offers, ways_into
from troupe.commands.picker import Dismissed, Picker
from troupe.commands.progress import progress
from troupe.fork import fork_session

Start = Session | Path | Menu | None
"""A logged session, a saved one's file, a choice still to be made, or a new session."""


def run(arguments: Namespace) -> int:
    launch = launch_of(arguments)
    return open_session(_choose(arguments, launch), launch)


def launch_of(arguments: Namespace) -> Launch:
    if arguments.prompt is not None and not arguments.prompt.strip():
        raise UsageError('-p needs a prompt, as in: troupe -p "explain this"')
    written = {name: vars(arguments).get(name.replace("-", "_")) for name in setting_fields()}
    flags = {
        name: parse_setting(name, repair(text))
        for name, text in written.items()
        if text is not None
    }
    _check_names(flags.get("model", ""), flags.get("template", ""))
    return Launch(
        Layer("flag", flags),
        arguments.prompt,
        arguments.json,
        arguments.yes,
        listen=arguments.listen,
    )


def _check_names(model: str, template: str) -> None:
    """Before a session opens, as it would keep a mistyped name for its next resume."""
    if model and (problem := unknown_provider(model)):
        raise UsageError(problem)
    if template:
        templates = [path.stem.lower() for path in template_files(home().prompts)]
        if template.lower() not in templates:
            place = f"They are the files in {home().prompts}."
            raise UsageError(f"{not_among('template', template, templates)} {place}")


def open_session(start: Start, launch: Launch) -> int:
    return trio.run(_perform, start, launch)


async def _perform(start: Start, launch: Launch) -> int:
    environment = environment_with_keys()
    terminal = Terminal(0, 1, environment) if _has_editor(launch) else None
    with (
        trio.open_signal_receiver(*wanted_signals(terminal)) as signals,
        terminal.taken() if terminal else nullcontext(),
    ):
        if isinstance(start, Menu):
            assert terminal
            try:
                offer = await Picker(start, terminal, _theme(environment)).pick(signals)
            except Dismissed as dismissed:
                return dismissed.status
            start = offer.source if offer else None
            if offer and isinstance(start, Session) and offer.way == "fork":
                start = fork_session(start, home(), working_folder()).session
            elif offer and isinstance(start, Session) and offer.way != "resume":
                from troupe.commands.attach import join

                return await join(start, terminal, signals, read_only=offer.way == "watch")
        if isinstance(start, Path):
            launch = replace(launch, saved=read_saved(start))
        folder, interactive = working_folder(), _is_interactive(launch)
        session = start if isinstance(start, Session) else create_session(home(), folder)
        host = Host(home(), folder, session, environment, launch, interactive, terminal=terminal)
        status = await _run_stage(host, signals)
        if terminal and status == 0 and session.overview().turns:
            await _say_how_to_resume(session, terminal, environment)
        return status


async def _run_stage(host: Host, signals: AsyncIterator[int]) -> int:
    with closing(LogWriter(host.session.log)) as log:
        stage = Stage(CAST, log, host)
        port = stage.bus.open_port("input")
        watch = partial(watch_signals, signals, port, host.terminal, prompts=host.prompts)
        async with open_tasks() as tasks:
            tasks.start("signals", watch)
            return await stage.run()


async def _say_how_to_resume(
    session: Session, terminal: Terminal, environment: Mapping[str, str]
) -> None:
    line = [Segment(f"To go on: troupe --resume {session.id}", "muted")]
    await terminal.paint_parting(Frame(["", _theme(environment).paint(line)], Live()))


def _is_interactive(launch: Launch) -> bool:
    return os.isatty(0) and os.isatty(2) and not launch.json


def _has_editor(launch: Launch) -> bool:
    is_capable = os.isatty(1) and os.environ.get("TERM") != "dumb"
    return _is_interactive(launch) and is_capable and launch.prompt is None


def _theme(environment: Mapping[str, str]) -> Theme:
    """The session reports what is wrong with it, once it has opened."""
    settings, _ = combine([file_layer(home().settings), environment_layer(environment)])
    return theme_or_default(settings.theme, home().themes, environment)[0]


def _choose(arguments: Namespace, launch: Launch) -> Start:
    folder = working_folder()
    if _has_editor(launch) and not (arguments.new or arguments.latest or arguments.resume):
        menu = Menu(offers(home(), folder))
        if not menu.is_empty:
            return menu
    if arguments.resume is not None or (arguments.latest and list_sessions(home(), folder)):
        found = find_session_or_saved(home(), folder, arguments.resume)
        if isinstance(found, BundledSession):
            return _adopt(found, folder)
        if isinstance(found, Session) and _has_editor(launch) and is_being_written(found.log):
            problem = f"Session {found.id} is open in another troupe process. Pick a number."
            return Menu(ways_into(found), problem)
        return found
    return None


def _adopt(bundled: BundledSession, folder: Path) -> Session:
    tell_left_out(bundled)
    with progress("Copying the bundle"):
        session = fork_session(bundled, home(), folder).session
    print(f"Session {session.id} is a copy of {bundled.id}, with your own model.", file=sys.stderr)
    return session
