"""`troupe doctor --model M`: a short, ordinary session that shows what works with a model."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import trio

from actors.base import Host, Launch
from actors.cast import CAST
from actors.stage import Stage
from actors.terminal.signals import wanted_signals
from events.content import repair
from store.config.settings import Layer, combine, environment_layer, file_layer, require_guards
from store.config.trust import load_repository
from store.errors import UsageError
from store.log import LogWriter
from store.sessions import create_session
from troupe.clients.trial import Trial
from troupe.commands.common import environment_with_keys, home, working_folder
from troupe.commands.launch import check_names
from troupe.commands.session import run_client

_FEW_SMALL_REQUESTS = {
    "permission": "read-only",
    "refine": False,
    "judges": False,
    "handshake": False,
    "checkpoints": False,
    "notify": False,
    "template": "",
    "effort": "balanced",
    "thinking": "auto",
    "rounds": 4,
    "auto-rounds": False,
    "retries": 1,
}


def run(arguments: Namespace) -> int:
    """It works in a folder of its own, so that its log holds nothing of the user's project."""
    named = Layer("flag")
    named.take("model", repair(arguments.model))
    if not named.values["model"]:
        raise UsageError("--model needs a name, as in: troupe doctor --model openai/gpt-6-sol")
    if arguments.base_url is not None:
        named.take("base-url", repair(arguments.base_url))
    check_names(named.values["model"], "")
    environment, here = environment_with_keys(), working_folder()
    repository = load_repository(home(), here)
    layers = [file_layer(home().settings), repository.layer, environment_layer(environment), named]
    require_guards(layers)
    address = {"base-url": combine(layers)[0].base_url}
    flags = Layer("flag", {**_FEW_SMALL_REQUESTS, **named.values, **address})
    with TemporaryDirectory(prefix="troupe-doctor-") as scratch:
        folder = Path(scratch).resolve()
        session, trial = create_session(home(), folder), Trial(folder, _tell)
        launch = Launch(flags, arguments.yes, endpoints_folder=here)
        status = trio.run(_perform, Host(home(), folder, session, environment, launch), trial)
    _tell("session", f"{session.id}; to share it: troupe export {session.id} -o doctor.troupe")
    has_failed = any(verdict.word == "fails" for verdict in trial.verdicts.values())
    return status or int(has_failed or not trial.is_finished)


async def _perform(host: Host, trial: Trial) -> int:
    with (
        trio.open_signal_receiver(*wanted_signals(None)) as signals,
        closing(LogWriter(host.session.log)) as log,
    ):
        return await run_client(Stage(CAST, log, host), trial, None, signals)


def _tell(label: str, text: str) -> None:
    print(f"{label:<10} {text}", flush=True)
