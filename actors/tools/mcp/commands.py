"""The decisions behind `/mcp` and the slash commands that run a server's prompt."""

from collections.abc import Iterator

from actors.base import Component, Host
from events.base import Event
from events.commands import CommandFinished, CommandIssued
from events.logic import LATER_COMMANDS
from events.mcp import ListingOpened, ServerPromptFetched
from events.runtime.routing import Decisions, applies, decides
from events.settings import TrustChanged
from events.turns import LineSubmitted
from store.views.tools import ToolList


class ServerCommands(Component):
    def __init__(self) -> None:
        self._fetching: int | None = None
        """The command whose prompt is awaited. One that comes after a cancel is not sent."""

    @applies
    def _track(self, event: CommandIssued | CommandFinished) -> None:
        if isinstance(event, CommandIssued) and self.views.is_server_prompt(event.name):
            self._fetching = event.command
        elif event.command == self._fetching:
            self._fetching = None

    @decides
    def _reload_servers(self, event: TrustChanged | CommandIssued) -> Decisions:
        match event:
            case TrustChanged() | CommandIssued(name="mcp", arguments="reload"):
                yield ListingOpened(self.views.tools.listing + 1, reload=True)
            case CommandIssued(name="mcp") if event.arguments:
                if event.arguments != "update" or not self.views.session.has_passed(LATER_COMMANDS):
                    yield event.fail_with_usage()

    @decides
    def _send_prompt(self, fetched: ServerPromptFetched) -> Decisions:
        """With its parts given, no `@` in the server's text can attach one of the user's files."""
        if fetched.command == self._fetching:
            yield LineSubmitted(fetched.text, follows_command=True, parts=fetched.parts)
            yield CommandFinished(fetched.command)


def survey_servers(tools: ToolList, host: Host) -> Iterator[Event]:
    """A resume keeps the list, unless the user has added or removed a server."""
    names = tuple(host.mcp_servers())
    if tools.is_listing or names != tools.listed.servers or (names and not tools.was_sent):
        yield ListingOpened(tools.listing + 1)
