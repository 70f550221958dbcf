"""Keeps the session's standing for the windows that open, and answers `/status`."""

from actors.base import Actor, Host
from actors.renderer.overview import status_report
from actors.renderer.standing import Standing, StandingEvent
from events.commands import CommandIssued
from events.runtime.bus import Port
from events.runtime.routing import applies


class Status(Actor):
    name = "status"
    serves = "all agents"

    def __init__(self) -> None:
        self.standing = Standing()

    @applies
    def _follow(self, _: StandingEvent) -> None:
        self.standing.hear(self.record)

    async def run(self, port: Port, host: Host) -> None:
        async for event in port.only(CommandIssued):
            match event:
                case CommandIssued(name="status") if self.views.is_built_in("status"):
                    port.post(event.finish(status_report(self.standing, host.session.id)))
