"""What a session did beyond its conversation: files changed, hosts reached and hooks run."""

from collections.abc import Iterator
from typing import Literal

import msgspec

from events.base import Record
from events.hooks import HookReturned, HooksFinished, HooksWanted
from events.sandbox import ConnectionClosed, ConnectionJudged, ConnectionWanted
from events.units import counted, format_bytes
from events.workspace import CheckpointTaken, describe_files
from replay.files.steps import Steps
from store.checkpoints.masking import masked_patch
from store.checkpoints.sessions import open_history
from store.config.secrets import Secrets
from store.errors import TroupeError
from store.readable.audit import Audit
from store.readable.connections import AuditedConnection
from store.readable.hooks import AuditedHook
from store.sessions import Session

_NAMED_FILES = 5
_PATCH_LIMIT_BYTES = 1_000_000


class Action(msgspec.Struct, omit_defaults=True):
    """It is sent again, under the same `id`, whenever its outcome changes."""

    id: str
    seq: int
    kind: Literal["files", "connection", "hook"]
    title: str
    by: str
    """The call, the command or the subject that it came of."""
    detail: str
    outcome: str = ""


class Actions:
    def __init__(self, audit: Audit) -> None:
        """`audit` is given each record before this is."""
        self._audit = audit
        self._steps = Steps()
        self._connection_seqs: dict[str, int] = {}

    def of(self, record: Record) -> Iterator[Action]:
        """Those that the record began or changed."""
        self._steps.read(record)
        match event := record.event:
            case CheckpointTaken() if event.before and event.files:
                lines = [f"{file.how} {file.path}" for file in event.files]
                lines += [f"and {event.unlisted:,} more"] * bool(event.unlisted)
                title, by = describe_files(event, _NAMED_FILES), self._steps.all[-1].call
                yield Action(
                    f"files-{record.seq}", record.seq, "files", title, by, "\n".join(lines)
                )
            case ConnectionWanted() | ConnectionJudged() | ConnectionClosed():
                if connection := self._audit.connections.get(event.connection):
                    seq = self._connection_seqs.setdefault(event.connection, record.seq)
                    yield _connection(connection, seq)
            case HooksWanted():
                yield from map(_hook, self._audit.hooks.of_run(record.seq))
            case HookReturned() | HooksFinished():
                yield from map(_hook, self._audit.hooks.of_run(event.run))

    def checkpoint(self, seq: int) -> tuple[CheckpointTaken, str]:
        """The checkpoint of an action, and the folder that it was taken in."""
        for step in self._steps.all:
            if step.seq == seq:
                return step.taken, step.folder
        raise TroupeError(f"Event {seq} changed no files.")


def patch_text(session: Session, taken: CheckpointTaken, secrets: Secrets) -> str:
    """Private, so it is only for the live page. It blocks."""
    if not taken.before:
        return ""
    with open_history(session, salvage=True) as history:
        changes = history.snapshots.changes(taken.before, taken.after)
        patch = masked_patch(history.snapshots, changes, secrets)
    text = patch[:_PATCH_LIMIT_BYTES].decode(errors="replace")
    if len(patch) > _PATCH_LIMIT_BYTES:
        text += f"\nCut short. For all of it: troupe diff {session.id} --turn {taken.turn}"
    if partial := sum(not change.is_whole for change in changes):
        text += f"\nNo diff of {counted(partial, 'file')}, which a checkpoint left out."
    return text


def _connection(each: AuditedConnection, seq: int) -> Action:
    wanted, closed = each.wanted, each.closed
    sizes = [format_bytes(size) for size in each.traffic or ()] or ["unknown"] * 2
    lines = [
        f"{sizes[0]} sent, {sizes[1]} received",
        f"address: {closed.address}" if closed and closed.address else "",
        each.judged.refusal if each.judged else "",
        closed.error if closed else "",
    ]
    detail = "\n".join(filter(None, lines))
    return Action(
        wanted.connection, seq, "connection", wanted.target, wanted.command, detail, each.outcome
    )


def _hook(each: AuditedHook) -> Action:
    lines, seq = [f"command: {each.hook.command}"], each.record.seq
    if returned := each.returned:
        said = {
            "exit status": returned.status,
            "problem": returned.problem,
            "reason": returned.reason,
            "for the model": returned.context,
            "for the user": returned.message,
            "seconds": each.elapsed_s,
        }
        lines += [f"{name}: {value}" for name, value in said.items() if value not in (None, "")]
    name, subject = f"hook-{seq}-{each.hook.id}", each.wanted.subject
    return Action(name, seq, "hook", each.hook.label, subject, "\n".join(lines), each.outcome)
