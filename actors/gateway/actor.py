"""Under `--listen` or `--detach`, lets other windows follow the session and speak in it."""

from actors.base import Actor, Host
from actors.gateway.address import address_file
from events.content import repair
from events.runtime.bus import Port
from events.screen import FOR_WINDOWS
from events.session import NoticeRaised
from store.errors import explain


class Gateway(Actor):
    name = "gateway"
    watches = FOR_WINDOWS

    async def run(self, port: Port, host: Host) -> None:
        address_file(host.session).unlink(missing_ok=True)  # A killed process leaves its own.
        if not host.launch.listen:
            return
        from actors.gateway.server import Server

        try:
            await Server(port, host, self.views).run()
        except* OSError as failures:
            reason = explain(failures.exceptions[0])
            port.post(NoticeRaised(repair(f"The session is not listening: {reason}"), "error"))
