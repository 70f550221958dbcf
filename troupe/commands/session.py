"""`troupe`: a live session."""

import os
from argparse import Namespace
from collections.abc import AsyncIterator, Mapping
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from msgspec.structs import replace

from actors.base import Host, Launch
from actors.cast import CAST
from actors.renderer.standing import Standing
from actors.renderer.status import Status
from actors.stage import Stage
from actors.terminal.device import Terminal
from actors.terminal.signals import wanted_signals
from actors.terminal.text import Segment
from actors.terminal.theme import Theme, theme_or_default
from actors.world.tasks import open_tasks
from events.content import repair
from store.config.settings import combine, environment_layer, file_layer
from store.log import LogWriter, is_being_written
from store.saved import read_saved
from store.sessions import (
    BundledSession,
    Session,
    create_session,
    find_session_or_saved,
    list_sessions,
)
from troupe.clients.local import LocalLink
from troupe.clients.pipe.client import Pipe, PipeOptions
from troupe.clients.signals import watch_signals
from troupe.commands.common import environment_with_keys, home, working_folder
from troupe.commands.launch import has_window, launch_of
from troupe.commands.menu import Menu
from troupe.commands.offers import offers, ways_into
from troupe.commands.own_folder import enter_own_folder

if TYPE_CHECKING:
    from troupe.clients.terminal.window import Window
    from troupe.clients.trial import Trial

Start = Session | Path | Menu | None
"""A logged session, a saved one's file, a choice still to be made, or a new session."""


def run(arguments: Namespace) -> int:
    launch, options = launch_of(arguments)
    start = _choose(arguments, options)
    if isinstance(start, Session):
        launch = replace(launch, folder_notice=enter_own_folder(start, home(), working_folder()))
    return open_session(start, launch, options)


def open_session(start: Start, launch: Launch, options: PipeOptions) -> int:
    if launch.detached and options.prompt is not None:
        from troupe.detached import screened

        prompt = screened(repair(options.prompt), launch, asks=options.has_person)
        options = options._replace(prompt=prompt)
    return trio.run(_run_sessions, start, launch, options)


async def _run_sessions(start: Start, launch: Launch, options: PipeOptions) -> int:
    terminal = Terminal(0, 1, os.environ) if has_window(options) else None
    with (
        trio.open_signal_receiver(*wanted_signals(terminal)) as signals,
        terminal.taken() if terminal else nullcontext(),
    ):
        if isinstance(start, Menu):
            from troupe.commands.picker import Picker

            assert terminal
            offer = await Picker(start, terminal, _theme(os.environ)).pick(signals)
            if isinstance(offer, int):
                return offer
            start = offer.source if offer else None
            if offer and isinstance(start, Session) and offer.way == "fork":
                from troupe.fork import fork_session

                start = fork_session(start, home(), working_folder()).session
            elif offer and isinstance(start, Session) and offer.way != "resume":
                from troupe.commands.attach import join

                return await join(start, terminal, signals, read_only=offer.way == "watch")
        while True:
            if isinstance(start, Path):
                launch = replace(launch, saved=read_saved(start))
            folder = working_folder()
            session = start if isinstance(start, Session) else create_session(home(), folder)
            if launch.detached:
                return await _detach(session, launch, options, terminal, signals)
            status, standing = await _run_here(session, launch, options, terminal, signals)
            if status or not standing.switch:
                return status
            from troupe.commands.switching import next_start

            start, launch = next_start(standing.switch, session, launch, standing.changed)
            options = options._replace(first_prompt="")


async def _run_here(
    session: Session,
    launch: Launch,
    options: PipeOptions,
    terminal: Terminal | None,
    signals: AsyncIterator[int],
) -> tuple[int, Standing]:
    """Runs the session in this process. Gives its exit status, and how it stood at the end."""
    folder, environment = working_folder(), environment_with_keys()
    if options.result:
        options.result.session = session
    client = _window(terminal, session, environment, options) if terminal else Pipe(options)
    host = Host(home(), folder, session, environment, launch, client.abilities)
    with closing(LogWriter(session.log)) as log:
        stage = Stage(CAST, log, host)
        status = await run_client(stage, client, terminal, signals)
    standing = stage.actor(Status).standing
    if terminal and status == 0 and session.overview().turns:
        advice = "To come back: /resume" if standing.switch else "To go on: troupe --resume"
        line = [Segment(f"{advice} {session.id}", "muted")]
        gap = "\r\n" if standing.switch else ""
        await terminal.say_parting(_theme(environment).paint(line) + gap)
    return status, standing


def _window(
    terminal: Terminal, session: Session, environment: Mapping[str, str], options: PipeOptions
) -> "Window":
    from troupe.clients.terminal.window import Window

    window = Window(terminal, home(), working_folder(), session, environment)
    window.first_prompt = options.first_prompt
    return window


async def _detach(
    session: Session,
    launch: Launch,
    options: PipeOptions,
    terminal: Terminal | None,
    signals: AsyncIterator[int],
) -> int:
    from troupe import detached
    from troupe.commands.attach import join

    await detached.start(session, launch, options.prompt)
    if terminal:
        return await join(session, terminal, signals, read_only=False, prompt=options.first_prompt)
    print(session.id)
    return 0


async def run_client(
    stage: Stage,
    client: "Window | Pipe | Trial",
    terminal: Terminal | None,
    signals: AsyncIterator[int],
) -> int:
    link = LocalLink(stage)
    redraw = getattr(client, "resize", lambda: None)
    watch = partial(watch_signals, signals, link.post, terminal, redraw, client.abilities.prompts)
    async with open_tasks() as tasks:
        tasks.start("signals", watch)
        status = await stage.run(
            (link.input, partial(client.read, link)), (link.output, partial(client.display, link))
        )
    return status


def _theme(environment: Mapping[str, str]) -> Theme:
    """Ignores a problem with the theme, since the session reports it once it has opened."""
    settings, _ = combine([file_layer(home().settings), environment_layer(environment)])
    return theme_or_default(settings.theme, home().themes, environment)[0]


def _choose(arguments: Namespace, options: PipeOptions) -> Start:
    folder = working_folder()
    is_new = arguments.new or (options.first_prompt and arguments.resume is None)
    if has_window(options) and not (is_new or arguments.latest or arguments.resume):
        menu = Menu(offers(home(), folder))
        if not menu.is_empty:
            return menu
    if arguments.resume is not None or (arguments.latest and list_sessions(home(), folder)):
        found = find_session_or_saved(home(), folder, arguments.resume)
        if isinstance(found, BundledSession):
            from troupe.commands.switching import adopt

            return adopt(found, folder)
        if isinstance(found, Session) and has_window(options) and is_being_written(found.log):
            problem = f"Session {found.id} is open in another troupe process. Pick a number."
            return Menu(ways_into(found), problem)
        return found
    return None
