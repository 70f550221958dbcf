"""The steps that every change to a file takes: preview, check, back up, check again, save."""

import os
from abc import abstractmethod
from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar, TypeVar

import msgspec

from actors.tools import files
from actors.tools.base import Arguments, Output, Tool, ToolContext, ToolError, refuse_new_masks
from actors.tools.diff import unified_diff
from actors.tools.seen import LAST_LINE, Stretches
from actors.world.save import save
from events.content import repair
from events.tools import Plan
from store.config.secrets import Secrets
from store.textfile import DecodedText, decode

_LIMIT = f"the limit of {files.EDITABLE_BYTES // 2**20} MB for an edited file"


class ChangeArguments(Arguments, frozen=True):
    file_path: Annotated[str, msgspec.Meta(min_length=1)]


ChangeT = TypeVar("ChangeT", bound=ChangeArguments)


class Target(msgspec.Struct, frozen=True):
    """The file that a change is made to."""

    name: str
    path: str
    before: bytes | None
    """None when it does not exist."""
    was_read: bool
    is_stale: bool
    """It has changed since the model read it."""
    secrets: Secrets
    page_bytes: int
    unread: Stretches = ()
    """The lines that the model was not shown when it read the file."""


class Rewritten(msgspec.Struct, frozen=True):
    data: bytes
    note: str = ""
    """What the model must know about how its change was made."""


class _Change(msgspec.Struct, frozen=True):
    plan: Plan
    path: Path
    before: bytes | None
    after: bytes
    is_known: bool
    """Whether the model has seen the file as it is, if only in part."""
    unread: Stretches
    note: str


class ChangeTool(Tool[ChangeT]):
    creates: ClassVar[bool]
    """Whether a name that does not exist is likelier a new file's than a slip."""

    @abstractmethod
    def rewrite(self, arguments: ChangeT, target: Target) -> Rewritten:
        """The file's new bytes."""

    async def inspect(self, arguments: ChangeT, context: ToolContext) -> Plan:
        name = arguments.file_path
        return (await files.in_thread(name, lambda: self._prepare(arguments, context))).plan

    async def run(self, arguments: ChangeT, plan: Plan, context: ToolContext) -> Output:
        name = arguments.file_path
        change = await files.in_thread(name, lambda: self._prepare(arguments, context))
        if change.plan != plan:
            raise changed_meanwhile(name)
        if change.after != change.before:
            await context.back_up(change.path, change.before, change.after)
            await files.in_thread(name, lambda: _carry_out(change, context.folder), writes=True)
        return _report(change)

    def _prepare(self, arguments: ChangeT, context: ToolContext) -> _Change:
        name = arguments.file_path
        if name.endswith("/"):
            raise ToolError(f"{name} names a folder. Give the path of a file.")
        context.refuse_if_denied(name)
        name = files.meant(name, context.folder, must_exist=not self.creates)
        path = files.resolve_allowed(name, context)
        resolved = repair(str(path))
        seen = context.seen.get(resolved)
        was_read = seen is not None
        # Whether an edit matches would tell what the file holds, before anyone is asked.
        is_free = context.is_inside(path) or context.settings.permission == "full-access"
        if not (is_free or was_read) and path.exists():
            raise ToolError(f"{arguments.file_path} is outside the working folder. Read it first.")
        before = _present_bytes(path, name)
        is_stale = seen is not None and before is not None and seen.sha256 != files.sha256(before)
        unread = seen.unread if seen and before is not None else ()
        if is_stale and not is_free:
            raise changed_meanwhile(name)
        if before is not None and not os.access(path, os.W_OK):
            raise ToolError(f"{name} is read-only, so nothing was written.")
        target = Target(
            name, resolved, before, was_read, is_stale, context.secrets, context.page_bytes, unread
        )
        try:
            rewritten = self.rewrite(arguments, target)
        except FileNotFoundError:
            raise files.missing(name, context, "To create it, use write_file.") from None
        after = rewritten.data
        if len(after) > files.EDITABLE_BYTES:
            raise ToolError(f"{name} would be over {_LIMIT}.")
        inside = files.is_freely_writable(name, path, context)
        diff = _diff(name, target, after)
        plan = Plan("write", name, path=resolved, inside=inside, diff=diff)
        # One edit to an unread file does not show the model the rest of it.
        is_known = before is None or (was_read and not is_stale)
        # An edit moves lines, so the pages that were read before it no longer count.
        unread = ((1, LAST_LINE),) if unread else ()
        return _Change(plan, path, before, after, is_known, unread, rewritten.note)


def saved_like(original: DecodedText, text: str) -> bytes:
    try:
        return original.encode(text)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"The file is saved as {original.encoding}, which has no {error.object[error.start]!r}."
            " Do without that character, or convert the file first."
        ) from error


def _present_bytes(path: Path, name: str) -> bytes | None:
    try:
        with files.open_regular(path) as file:
            data = file.read(files.EDITABLE_BYTES + 1)
    except FileNotFoundError:
        return None
    if len(data) > files.EDITABLE_BYTES:
        raise ToolError(f"{name} is over {_LIMIT}. Use bash_exec.")
    return data


def _diff(name: str, target: Target, after: bytes) -> str:
    before = target.before
    # The hash, where diff puts a date, ties an approved plan to every byte of the file.
    label = "/dev/null" if before is None else f"{name}\t{files.sha256(before)[:12]}"
    original = decode(before or b"")
    # A second guess could differ from the first, and show changes in lines that have none.
    old, new = original.text, decode(after, original.encoding).text
    refuse_new_masks(old, new)
    return unified_diff(old, new, label, name, partial(target.secrets.mask, path=target.path))


def _carry_out(change: _Change, folder: Path) -> None:
    name = change.plan.subject
    if _present_bytes(files.approved_path(change.plan, folder), name) != change.before:
        raise changed_meanwhile(name)
    save(change.path, change.after)


def changed_meanwhile(name: str) -> ToolError:
    return ToolError(f"{name} has changed meanwhile, so nothing was written. Read it again first.")


def _report(change: _Change) -> Output:
    plan = change.plan
    signs = [line[:1] for line in plan.diff.split("\n")[2:]]
    summary = f"+{signs.count('+')} -{signs.count('-')} lines"
    if change.after == change.before:
        text, summary = f"{plan.subject} already has this content.", "unchanged"
    else:
        text = f"{'Created' if change.before is None else 'Changed'} {plan.subject} ({summary})."
    seen = ((plan.path, files.sha256(change.after)),) if change.is_known else ()
    return Output(
        f"{text} {change.note}".rstrip(), summary=summary, seen=seen, unread=change.unread
    )
