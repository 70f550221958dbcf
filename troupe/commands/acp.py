"""`troupe acp`: serves an editor on stdin and stdout."""

import os
import sys
from argparse import Namespace
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

import trio

from actors.base import Launch, SessionAbandoned
from actors.terminal.signals import wanted_signals
from actors.world.tasks import open_tasks
from events.base import Event
from events.session import ExitRequested
from store.config.settings import Layer
from store.errors import UsageError
from troupe.arguments import EDITOR_FLAGS, build_parser
from troupe.clients.acp.agent import Agent
from troupe.clients.acp.rpc import Peer
from troupe.clients.signals import watch_signals
from troupe.commands.common import environment_with_keys, home
from troupe.commands.launch import check_guards, check_names, flags_of

_OWN = {flag.removeprefix("--").removeprefix("no-").replace("-", "_") for flag in EDITOR_FLAGS}
_CLOSING_TIMEOUT_S = 20
_AT_A_TERMINAL = "troupe acp waits for an editor's JSON-RPC messages. Ctrl+D leaves."


def run(arguments: Namespace) -> int:
    plain = vars(build_parser().parse_args(["acp"]))
    if any(
        value != plain[name]
        for name, value in vars(arguments).items()
        if name in plain.keys() - _OWN
    ):
        raise UsageError(f"`troupe acp` takes only these options: {', '.join(EDITOR_FLAGS)}.")
    launch = Launch(Layer("flag", flags_of(arguments)), arguments.yes)
    if os.isatty(0):
        print(_AT_A_TERMINAL, file=sys.stderr)
    return trio.run(_serve, _take_streams(), launch)


def _checked(launch: Launch, folder: Path) -> Launch:
    check_names(launch.flags.values.get("model", ""), "", folder)
    check_guards(folder)
    return launch


def _take_streams() -> tuple[int, int]:
    """Moves the protocol off 0 and 1, so that no library or child can read or garble it."""
    taken = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return taken


async def _serve(streams: tuple[int, int], launch: Launch) -> int:
    peer, received = Peer(*streams), list[int]()
    with trio.open_signal_receiver(*wanted_signals(None)) as signals:
        async with open_tasks() as tasks:
            tasks.start("write", peer.keep_writing)
            with trio.CancelScope() as closing:
                async with trio.open_nursery() as nursery:
                    agent = Agent(
                        peer, nursery, home(), environment_with_keys, partial(_checked, launch)
                    )
                    tasks.start("signals", lambda: _watch(signals, received, agent, peer))
                    await peer.serve(agent.methods, nursery)
                    agent.leave("end of input")
                    closing.relative_deadline = _CLOSING_TIMEOUT_S
                await peer.flush()
    if closing.cancelled_caught:
        raise SessionAbandoned("The editor has left, and a session did not close in time.")
    return 128 + received[0] if received else 0


async def _watch(
    signals: AsyncIterator[int], received: list[int], agent: Agent, peer: Peer
) -> None:
    async def noted() -> AsyncIterator[int]:
        async for number in signals:
            received.append(number)
            yield number

    def leave(event: Event) -> None:
        assert isinstance(event, ExitRequested)
        agent.leave(event.reason)
        peer.stop_reading()

    await watch_signals(noted(), leave, None, lambda: None)
