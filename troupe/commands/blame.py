"""`troupe blame`."""

import os
import sys
from argparse import Namespace
from pathlib import Path

from events.text import one_line, printable
from events.units import counted
from replay.files.blame import blame
from replay.files.versions import Writer
from store.checkpoints.snapshots import LEFT_OUT
from troupe.commands.common import home, print_json, working_folder
from troupe.commands.progress import progress

_GAPS_SHOWN = 5


def run(arguments: Namespace) -> int:
    with progress("Reading checkpoints"):
        lines, gaps = blame(home(), Path(os.path.realpath(working_folder() / arguments.file)))
    if arguments.json:
        for number, (text, writer) in enumerate(lines, 1):
            print_json({"line": number, **_fields(writer), "text": text})
    else:
        _print_lines(lines)
    sys.stdout.flush()
    notes = gaps[:_GAPS_SHOWN]
    if more := len(gaps) - len(notes):
        notes.append(f"There are {counted(more, 'more such gap')}.")
    if gaps:
        notes.append("What troupe wrote without a checkpoint shows as not troupe's.")
    print(printable("\n".join([*notes, f"Checkpoints leave out {LEFT_OUT}."])), file=sys.stderr)
    return 0


def _fields(writer: Writer | None) -> dict[str, object]:
    if not writer:
        return dict.fromkeys(("session", "turn", "request", "call", "prompt"))
    return {
        "session": writer.session,
        "turn": writer.step.taken.turn,
        "request": writer.step.request,
        "call": writer.step.call,
        "prompt": writer.prompt,
    }


def _print_lines(lines: list[tuple[str, Writer | None]]) -> None:
    labels = [_label(writer) for _, writer in lines]
    width, digits = max(map(len, labels), default=0), len(str(len(lines)))
    for number, (label, (text, _)) in enumerate(zip(labels, lines, strict=True), 1):
        print(f"{label:{width}}  {number:{digits}}  {printable(text)}".rstrip())
    turns = {(w.session, w.step.taken.turn): w for _, w in lines if w}
    if turns:
        print()
    for (session, turn), writer in sorted(turns.items(), key=lambda item: item[1].step.time):
        print(f"{session} turn {turn}: {one_line(writer.prompt or writer.step.call, 200)}")


def _label(writer: Writer | None) -> str:
    if not writer:
        return "not troupe"
    step = writer.step
    # A command that no request led to is a hook.
    unrequested = step.call if step.taken.by == "command" else "your !"
    cause = f"request {step.request}" if step.request else unrequested
    return f"{writer.session} turn {step.taken.turn} {cause}"
