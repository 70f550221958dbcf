"""`troupe bisect`."""

import os
import shlex
import signal
import sys
from argparse import Namespace
from collections.abc import Collection
from pathlib import Path

from events.text import one_line, printable
from events.workspace import Snapshot
from replay.files.bisect import Break, Verdict, find_break, steps_between
from replay.files.lending import left_out_entries
from replay.files.scratch import RunResult, Scratch
from replay.files.steps import WITHOUT_A_CALL, Step, Steps
from store.checkpoints.patch import patch_of
from store.checkpoints.report import some_of
from store.checkpoints.sessions import open_history
from store.checkpoints.snapshots import LEFT_OUT, Snapshots
from store.config.secrets import child_environment
from store.errors import TroupeError
from store.sessions import BundledSession
from troupe.commands.common import home, named_session, working_folder
from troupe.commands.progress import progress

_VERDICTS: dict[int, Verdict] = {0: "passes", 125: "cannot tell"}
_OUTPUT_LINES = 10


def run(arguments: Namespace) -> int:
    # So that the copy is removed then too.
    for number in signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        return _bisect(arguments)
    except KeyboardInterrupt:
        return 130


def _bisect(arguments: Namespace) -> int:
    session, steps = named_session(arguments.id), Steps()
    words = arguments.words
    command = words[0] if len(words) == 1 else shlex.join(words)
    with open_history(session, on_record=steps.read) as (snapshots, checkpoints):
        candidates = steps_between(steps.all, checkpoints, arguments.good, arguments.bad)
        last = checkpoints.taken[-1].after
        recorded = snapshots.files(last)
        is_bundle = isinstance(session, BundledSession)
        folder = _real_folder("" if is_bundle else steps.all[-1].folder, recorded)
        left_out = snapshots.manifest(last).left_out
        lent = left_out_entries(folder, home(), recorded, left_out) if folder else []
        scratch = Scratch(snapshots, folder, lent, home(), child_environment(os.environ))
        _tell(_about_copy(scratch, folder, is_foreign=snapshots.is_foreign))
        if untracked := sorted(checkpoints.untracked_turns):
            _tell(f"There are no checkpoints of turn {some_of(list(map(str, untracked)))}.")
        within = _subfolder(folder, recorded)
        outcomes: dict[Snapshot, RunResult] = {}

        def judge(step: Step) -> Verdict:
            with progress(f"Run {len(outcomes) + 1}"):
                outcome = outcomes[step.taken.after] = scratch.run(
                    step.taken.after, command, within
                )
            verdict = _VERDICTS.get(outcome.status, "fails")
            _tell(f"Run {len(outcomes)}: {verdict} after {one_line(_describe(step), 80)}")
            return verdict

        try:
            found = find_break(candidates, judge)
        except TroupeError:
            if outcomes and (outcome := list(outcomes.values())[-1]).status:
                _tell(_failure_report(outcome))
            raise
        finally:
            if refused := sorted(scratch.refused_links):
                _tell(f"Links that would lead out, so not written: {some_of(refused)}")
        _tell(_failure_report(outcomes[found.suspects[-1].taken.after]))
        _report(found, snapshots, steps, str(arguments.id) if is_bundle else session.id)
    return 0 if len(found.suspects) == 1 else 1


def _real_folder(own: str, recorded: Collection[str]) -> Path | None:
    """The session's own folder or else the present one, if that looks like the same project."""
    if own and Path(own).is_dir():
        return Path(own)
    here = working_folder()
    is_alike = any(os.path.lexists(here / path) for path in recorded)
    return here if is_alike and not Path.home().resolve().is_relative_to(here) else None


def _subfolder(folder: Path | None, recorded: Collection[str]) -> Path:
    """The command runs where the user is, if that is a part of the recorded files."""
    within = os.path.relpath(working_folder(), folder) if folder else "."
    return Path(within if any(path.startswith(f"{within}/") for path in recorded) else ".")


def _about_copy(scratch: Scratch, folder: Path | None, *, is_foreign: bool) -> str:
    lines = [f"Checkpoints leave out {LEFT_OUT}."]
    if not folder:
        lines.append(
            "The copy has none of those, as this is not the project's folder. It cannot be ensured "
            "that the command imports the copy's code, and not that of a version installed here."
        )
    elif scratch.isolation == "none":
        lines.append(
            f"Warning: {scratch.problem}. So it cannot be ensured that the command imports the "
            f"copy's code, or that it leaves {folder} unchanged. The copy links to that folder's "
            "installed packages, and has its small ignored files."
        )
    else:
        how = ", read-only" if scratch.isolation != "overlay" else ""
        lines[0] += f" The copy borrows today's{how}."
    if scratch.isolation == "sandbox":
        lines.append("The files came in a bundle, so they run in the sandbox, with no network.")
    elif is_foreign:
        lines.append(
            "Warning: the files came in a bundle. Without bubblewrap, their code runs with your "
            "rights, the network and your home."
        )
    return "\n".join(lines)


def _describe(step: Step) -> str:
    if not step.taken.before:
        return f"{step.call} (turn {step.taken.turn})"
    if step.taken.by in WITHOUT_A_CALL:
        return step.call  # It names the turn itself.
    return f"turn {step.taken.turn}: {step.call}"


def _failure_report(outcome: RunResult) -> str:
    lines = [f"  {line}".rstrip() for line in outcome.output.splitlines()[-_OUTPUT_LINES:]]
    said = ", and its output ended with:" if lines else "."
    return "\n".join([f"It exited with status {outcome.status}{said}", *lines])


def _report(found: Break, snapshots: Snapshots, steps: Steps, name: str) -> None:
    is_certain = len(found.suspects) == 1
    lines = ["", "It first fails after " + ("this change:" if is_certain else "one of these:")]
    for step in found.suspects:
        lines.append(_describe(step))
        prompt = steps.prompts.get(step.taken.turn)
        if step.request and prompt:
            lines.append(f"  prompt: {one_line(prompt, 200)}")
        if step.request:
            lines.append(f"  audit:  troupe audit {shlex.quote(name)} --request {step.request}")
    changes = snapshots.changes(found.last_good, found.suspects[-1].taken.after)
    if partial := [change.path for change in changes if not change.is_whole]:
        lines.append(f"Changed, but left out of the patch: {some_of(partial)}")
    patch = patch_of(snapshots, changes).decode(errors="replace")
    print(printable("\n".join([*lines, "", patch])), end="")


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr)
