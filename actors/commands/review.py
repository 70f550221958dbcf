"""`/review`, which has a sub-agent read the changes, and `/init`."""

from functools import partial
from pathlib import Path

import trio

from actors.base import Actor, Host, answers
from actors.world.capture import head_and_tail
from actors.world.tasks import open_tasks
from events.commands import CommandFinished, CommandIssued
from events.content import Source, TextPart, repair, separator
from events.runtime.bus import Port
from events.runtime.routing import Decisions
from events.session import NoticeRaised
from events.stalls import WorkFinished, WorkStarted
from events.tools import ToolActive
from events.turns import LineSubmitted, NoteAdded
from store.config.deny import DenyList
from store.errors import TroupeError, explain

_DIFF_LIMIT_BYTES = 200_000
_FILES_NAMED = 200
_CUT_WARNING = "The patch is too long to send whole. The reviewer must look up the rest itself."


class Reviewer(Actor):
    name = "reviewer"

    @answers("init")
    def _draft_instructions(self, command: CommandIssued) -> Decisions:
        prompt = f"{self._harness.text('init')} {command.arguments}".strip()
        yield LineSubmitted(prompt, follows_command=True)
        yield command.finish()

    async def run(self, port: Port, host: Host) -> None:
        async with open_tasks() as tasks:
            async for event in port.only(CommandIssued, CommandFinished):
                match event:
                    case CommandFinished():
                        tasks.cancel(event.command)
                    case CommandIssued(name="review") if self.views.is_built_in("review"):
                        tasks.start(event.command, partial(self._answer, event, port, host))

    async def _answer(self, command: CommandIssued, port: Port, host: Host) -> None:
        work = f"review-{command.command}"
        port.post(WorkStarted(work, "review", command.arguments, can_stall=False))
        try:
            outcome = await self._review(command, work, port, host)
        except (TroupeError, OSError) as error:
            outcome = command.fail(repair(explain(error)))
        finally:
            port.post(WorkFinished(work))
        port.post(outcome)

    async def _review(
        self, command: CommandIssued, work: str, port: Port, host: Host
    ) -> CommandFinished:
        from actors.world.delegation import Delegation

        if len(command.words) > 1 or command.arguments.startswith("-"):
            return command.fail_with_usage()
        look = partial(_changes, command.arguments, host, host.deny_list(self._settings))
        changes, way_on = await trio.to_thread.run_sync(look, abandon_on_cancel=True)
        what = f"changes since {command.arguments}" if command.arguments else "uncommitted changes"
        if not changes:
            return command.finish(f"There are no {what} to review.")
        model = self._status.latest
        limit_bytes = min(_DIFF_LIMIT_BYTES, model.window_tokens if model else _DIFF_LIMIT_BYTES)
        masked = host.secrets(self._settings).mask(changes)
        shown = head_and_tail(masked, limit_bytes)
        prompt = f"{self._harness.text('review-request', what=what)}\n\n{shown}"
        if shown != masked:
            prompt += f"\n\n{self._harness.text('review-cut', **way_on)}"
            port.post(NoticeRaised(_CUT_WARNING, "warning"))
        report = await Delegation(port, self.views, self._harness.agents["review"]).run(
            prompt, host.session.blobs, lambda line: port.post(ToolActive(work, 0, line))
        )
        if report.problem:
            return command.fail(f"The review did not finish. {report.problem}")
        content = await trio.to_thread.run_sync(host.session.blobs.put_text, report.answer)
        preface = self._harness.part("review-preface", what=what)
        findings = TextPart(Source("agent", "review"), content)
        port.post(NoteAdded(0, (preface, separator("\n"), findings)))
        return CommandFinished(command.command, content=content, is_markdown=True)


def _changes(since: str, host: Host, deny: DenyList) -> tuple[str, dict[str, str]]:
    """The patch and the new files' names, and how to read on if it is cut. This blocks.

    Denied files are left out.
    """
    from actors.world.git import run_git
    from store.checkpoints.git import split

    git = partial(run_git, host.folder, environment=host.environment)

    def allowed(names: bytes) -> list[str]:
        home = host.home.real_places(host.folder)
        paths = ((name, Path(host.folder, name)) for name in split(names))
        return [n for n, p in paths if not (deny.covers(p) or any(map(p.is_relative_to, home)))]

    if not git("rev-parse", "--is-inside-work-tree", check=False).startswith(b"true"):
        raise TroupeError("/review needs a git repository. /diff shows what a turn changed.")
    base = git("rev-parse", "-q", "--verify", f"{since or 'HEAD'}^{{commit}}", check=False).strip()
    if since and not base:
        raise TroupeError(f"git knows no commit `{since}`.")
    # From where the histories part, so that what has since happened on REF is not shown as undone.
    compare = ("diff", "--no-renames", "--relative", "--merge-base", base.decode())
    changed = allowed(git(*compare, "-z", "--name-only", "--")) if base else []
    patch = git(*compare, "--", *(f":(literal){name}" for name in changed)) if changed else b""
    also = () if base else ("--cached",)
    new = allowed(git("ls-files", "-z", "--others", "--exclude-standard", *also))
    changes = patch.decode(errors="replace") + f"\nNew files:{_listed(new)}" * bool(new)
    return repair(changes), {"base": base.decode()[:12], "files": _listed(changed)}


def _listed(names: list[str]) -> str:
    more = f"\nand {len(names) - _FILES_NAMED} more" * (len(names) > _FILES_NAMED)
    return repair("".join(f"\n{name}" for name in names[:_FILES_NAMED]) + more)
