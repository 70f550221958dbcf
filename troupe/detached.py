"""A session in a process of its own, which no terminal's end can stop."""

import os
import pickle
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace

from actors.base import Abilities, Host, Launch
from actors.cast import CAST
from actors.gateway.address import address_file, read_address
from actors.renderer.status import Status
from actors.stage import Stage
from actors.terminal.signals import wanted_signals
from actors.world.tasks import open_tasks
from store.atomic import write_atomically
from store.config.secret_question import LABEL, question_about
from store.config.session_secrets import keys_in, session_secrets
from store.config.settings import combine, environment_layer, file_layer
from store.errors import TroupeError
from store.log import LogWriter, is_being_written
from store.saved import read_saved
from store.sessions import Session, create_session
from troupe.clients.local import LocalLink
from troupe.clients.pipe.feeder import LineFeeder
from troupe.clients.signals import watch_signals
from troupe.commands.common import environment_with_keys, home, working_folder
from troupe.commands.switching import next_start

_POLL_S = 0.01
_SWITCH_TIMEOUT_S = 60
_CHILD = """
import sys
sys.path.insert(0, sys.argv[1])
from troupe import main
sys.exit(main(int(sys.argv[2])))
"""


def screened(prompt: str, launch: Launch, *, asks: bool) -> str:
    """The prompt as the user wants it sent. Once the session runs, nobody would see a question."""
    folder, environment = working_folder(), environment_with_keys()
    settings, _ = combine(
        [file_layer(home().settings), environment_layer(environment), launch.flags]
    )
    if not settings.secrets:
        return prompt
    secrets = session_secrets(keys_in(home(), folder, environment), home(), folder, detects=True)
    if not (question := question_about(prompt, (), secrets)):
        return prompt
    if not asks:
        print(f"warning: {question.warning}", file=sys.stderr)
        return prompt
    answer = None
    while not answer:
        print(f"{question.text}\n{LABEL}", end="", file=sys.stderr, flush=True)
        typed = sys.stdin.buffer.readline().decode(errors="replace")
        answer = question.answer(typed) if typed else "no"
    if answer == "no":
        raise TroupeError("The prompt was not sent.")
    return secrets.mask(prompt) if answer == "mask" else prompt


async def start(session: Session, launch: Launch, prompt: str | None) -> None:
    """Returns once the session listens, or has already run to its end."""
    if session.log.exists() and is_being_written(session.log):
        raise TroupeError(f"Session {session.id} is open already. `troupe attach` joins it.")
    address_file(session).unlink(missing_ok=True)
    _successor_file(session).unlink(missing_ok=True)
    opened_before = session.log.stat().st_size if session.log.exists() else 0
    with tempfile.TemporaryFile() as orders, tempfile.TemporaryFile() as errors:
        # On the command line, an address with credentials would stay in the list of processes.
        pickle.dump((session, replace(launch, listen=True, detached=True), prompt), orders)
        orders.seek(0)
        root = str(Path(__file__).resolve().parents[1])
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _CHILD, root, str(orders.fileno())],
            stdin=subprocess.DEVNULL if prompt is None or os.isatty(0) else None,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            pass_fds=[orders.fileno()],
            start_new_session=True,
        )
        while not read_address(session) and process.poll() is None:
            await trio.sleep(_POLL_S)
        errors.seek(0)
        said = errors.read().decode(errors="replace").strip().removeprefix("troupe: ")
    has_run = session.log.exists() and session.log.stat().st_size > opened_before
    if process.returncode is not None and (said or not has_run):
        raise TroupeError(said or f"The session ended at once, with status {process.returncode}.")


def serve(orders_fd: int) -> int:
    with os.fdopen(orders_fd, "rb") as orders:
        session, launch, prompt = pickle.load(orders)
    return trio.run(_serve, session, launch, prompt)


async def _serve(session: Session, launch: Launch, prompt: str | None) -> int:
    # Questions wait for whoever attaches, so someone always counts as being there.
    client = Abilities(answers=True, prompts=prompt is None)
    host = Host(home(), working_folder(), session, environment_with_keys(), launch, client)
    with (
        trio.open_signal_receiver(*wanted_signals(None)) as signals,
        closing(LogWriter(session.log)) as log,
    ):
        link = LocalLink(stage := Stage(CAST, log, host))
        feed = partial(LineFeeder(0, prompt, answers=False).run, link)
        async with open_tasks() as tasks:
            tasks.start("signals", partial(watch_signals, signals, link.post, None, lambda: None))
            status = await stage.run(*([] if prompt is None else [(link.input, feed)]))
        standing = stage.actor(Status).standing
        if standing.switch and not status:
            # The log's lock is still held, which tells the windows to wait for this.
            chosen, launch = next_start(standing.switch, session, launch, standing.changed)
            if isinstance(chosen, Path):
                launch = replace(launch, saved=read_saved(chosen))
            if not isinstance(chosen, Session):
                chosen = create_session(home(), working_folder())
            await start(chosen, launch, None)
            write_atomically(_successor_file(session), os.fsencode(chosen.folder), mode=0o600)
    return status


async def successor(session: Session) -> Session | None:
    """The session that `/new`, `/resume` or `/fork` opened in the place of one that has closed."""
    with trio.move_on_after(_SWITCH_TIMEOUT_S):
        while is_being_written(session.log):
            await trio.sleep(_POLL_S)
    with suppress(FileNotFoundError):
        return Session(Path(os.fsdecode(_successor_file(session).read_bytes())))
    return None


def _successor_file(session: Session) -> Path:
    return session.folder / "successor"
