"""Asks for a resource of an MCP server. The tool runner holds the connections, and answers."""

import trio

from events.mcp import ResourceRead, ResourceWanted
from events.runtime.bus import Sender


class Resources:
    def __init__(self) -> None:
        self._waiting: dict[int, trio.MemorySendChannel[ResourceRead]] = {}
        """By expansion, each of which reads one thing at a time."""

    async def read(self, sender: Sender, expansion: int, server: str, uri: str) -> ResourceRead:
        self._waiting[expansion], answers = trio.open_memory_channel[ResourceRead](1)
        try:
            await sender.publish(ResourceWanted(expansion, server, uri))
            return await answers.receive()
        finally:
            del self._waiting[expansion]

    def hear(self, read: ResourceRead) -> None:
        if waiting := self._waiting.get(read.expansion):
            waiting.send_nowait(read)
