"""Asks whether a repository's settings are trusted, and answers `/trust`."""

from collections.abc import Awaitable, Callable

import trio
from msgspec import Struct

from actors.base import Host
from events.base import Event, Transient
from events.commands import CommandIssued
from events.content import repair
from events.questions import Choice, QuestionAnswered, QuestionAsked
from events.runtime.bus import Port
from events.session import NoticeRaised, SessionOpened
from store.config.trust import Repository, load_repository, save_trust
from store.errors import TroupeError

TRUST_QUESTION = "trust"
_CHOICES = (Choice("y", "(y)es, trust them"), Choice("n", "(n)o, leave them out"))


class TrustDialogue(Struct):
    """A yes holds for the settings that the user was shown, not for what the file says by then."""

    _port: Port
    _host: Host
    _on_change: Callable[[Repository], Awaitable[None]]
    _shown: Repository | None = None

    async def hear(self, event: Event | Transient) -> None:
        match event:
            case SessionOpened() if self._host.client.prompts:
                self._shown = await self._read_repository()
                if self._shown.needs_trust and not self._shown.is_trusted:
                    self._port.post(_question_about(self._shown))
            case QuestionAnswered(key="y") if self._shown and event.question == TRUST_QUESTION:
                try:
                    self._port.post(NoticeRaised(await self._set_trust(self._shown.digest)))
                except TroupeError as error:
                    self._port.post(NoticeRaised(str(error), "error"))
            case CommandIssued(name="trust"):
                await self._answer(event)

    async def _answer(self, command: CommandIssued) -> None:
        port, shown = self._port, self._shown
        repository = await self._read_repository()
        is_unseen = shown is None or shown.digest != repository.digest
        try:
            if command.words == ["off"]:
                port.post(command.finish(await self._set_trust("")))
            elif command.words:
                port.post(command.fail_with_usage())
            elif not repository.needs_trust:
                port.post(command.finish("Nothing in this repository's settings needs trust."))
            elif self._host.client.prompts and is_unseen:
                port.post(command.finish())
                self._shown = repository
                port.post(_question_about(repository))
            else:
                outcome = await self._set_trust(repository.digest)
                port.post(command.finish(repair("\n".join([*repository.describe(), outcome]))))
        except TroupeError as error:
            port.post(command.fail(str(error)))

    async def _set_trust(self, digest: str) -> str:
        """Save it, bring the session in line with it, and say how things stand."""
        try:
            await trio.to_thread.run_sync(save_trust, self._host.project, digest)
        except (TroupeError, OSError) as error:
            raise TroupeError(f"Trust is unchanged, as it could not be saved: {error}") from error
        repository = await self._read_repository()
        await self._on_change(repository)
        if repository.is_trusted:
            return "This repository's settings are trusted until they change. /trust off ends that."
        if digest:
            return "This repository's settings changed meanwhile, and are not trusted. See /trust."
        return "This repository's settings are not trusted."

    async def _read_repository(self) -> Repository:
        return await trio.to_thread.run_sync(load_repository, self._host.home, self._host.folder)


def _question_about(repository: Repository) -> QuestionAsked:
    detail = repair("\n".join(repository.describe()))
    return QuestionAsked(TRUST_QUESTION, "Trust this repository's settings?", _CHOICES, "n", detail)
