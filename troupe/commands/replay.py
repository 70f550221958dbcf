"""`troupe replay`."""

import os
from argparse import Namespace
from pathlib import Path

from events.text import printable
from events.units import counted
from replay.audit.diff import diff_pieces
from replay.check import Divergence, check
from replay.whatif import Supposition, what_if
from store.config.settings import parse_setting
from store.errors import TroupeError, UsageError
from store.sessions import Session
from troupe.commands.common import home, named_session, session_names

_NEED_A_FORK = frozenset({"model", "base-url", "refine-model"})


def run(arguments: Namespace) -> int:
    supposes = bool(arguments.harness or arguments.set)
    if arguments.request is not None and not supposes:
        raise UsageError("--request goes with --check, and --harness or --set.")
    if arguments.strict and (supposes or not arguments.check):
        raise UsageError("--strict goes with --check, and not with --harness or --set.")
    if arguments.check and (arguments.step or arguments.until is not None):
        raise UsageError("--check cannot be combined with --step or --until.")
    if arguments.check or supposes:
        return _check_all(arguments, supposes=supposes)
    if len(arguments.ids) > 1:
        raise UsageError("Only --check takes several sessions.")
    if not arguments.speed > 0:
        raise UsageError("--speed must be above 0.")
    session = named_session(next(iter(arguments.ids), None))
    if arguments.step:
        from replay.debugger import debug

        return debug(session, until=arguments.until, home=home(), environment=os.environ)
    from replay.player import play

    return play(
        session, speed=arguments.speed, until=arguments.until, home=home(), environment=os.environ
    )


def _check_all(arguments: Namespace, *, supposes: bool) -> int:
    """One session that cannot be read does not keep the others from being checked."""
    settings = dict(map(_setting, arguments.set or ()))
    harness = Path(arguments.harness) if arguments.harness else None
    status = 0
    if not _NEED_A_FORK.isdisjoint(settings):
        raise UsageError(
            "What another model would be sent depends on its answers. Try `troupe fork --model`."
        )
    if "refine" in settings and arguments.request is not None:
        raise UsageError("`refine` changes which requests there are, so leave out --request.")
    for name in (each for given in arguments.ids or [None] for each in session_names(given)):
        try:
            session = named_session(name)
            name = session.id
            if supposes:
                is_same, told = _suppose(session, Supposition(harness, settings), arguments.request)
            else:
                is_same, told = _check(session, strict=arguments.strict)
            status = max(status, 0 if is_same else 1)
        except TroupeError as error:
            status, told = max(status, error.status), str(error)
        print(printable(f"{name}: {told}" if name else told), flush=True)
    return status


def _setting(written: str) -> tuple[str, object]:
    name, equals, value = written.partition("=")
    if not equals:
        raise UsageError(f"--set takes NAME=VALUE, not {written!r}.")
    return name, parse_setting(name, value)


def _check(session: Session, *, strict: bool) -> tuple[bool, str]:
    checked = check(session, strict=strict)
    if checked.divergence:
        return False, checked.divergence.describe()
    decisions = counted(checked.decisions, "decision")
    return True, f"ok, {decisions} from {counted(checked.observations, 'observation')}"


def _suppose(session: Session, supposition: Supposition, request: int | None) -> tuple[bool, str]:
    found = what_if(session, supposition, request)
    if found is None:
        return True, "what was sent would not change"
    if isinstance(found, Divergence):
        return False, f"the session would take another path first. {found.describe()}"
    recorded = found.recorded
    name = f"request {recorded.request} (turn {recorded.turn}, {recorded.purpose})"
    if lines := list(diff_pieces(found.before, found.after, session.blobs.get)):
        return False, "\n".join([f"{name} would change:", *lines])
    return True, f"{name} would not change"
