"""The connection to one MCP server, from its start to its end. A restart makes a new one."""

import math
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING

import trio
from msgspec.structs import replace

from actors.base import Host
from actors.tools.base import Output, ToolError
from actors.tools.mcp.offers import Offers, Resource
from actors.world.capture import as_displayed
from events.content import repair
from events.regex import regex
from store.config.mcp_servers import ServerConfig
from store.config.secrets import Secrets
from store.errors import explain, first_of

if TYPE_CHECKING:
    from actors.tools.mcp.sdk.client import McpSession

START_TIMEOUT_S = 120
"""The wait is long, since `npx` and `uvx` download a server at its first start."""
_SLOW_IMPORT = "actors.tools.mcp.sdk.client"
_CHANGES_GATHER_S = 0.2
"""A server tells of each added tool by itself, and one new listing serves them all."""
_STDERR_LINES = 8
_FRAME = regex(r"\s+at \S")
_OWN_END_S = 1
"""A connection that ends by itself knows why, so it gets this long to do so."""


class McpConnection:
    def __init__(
        self,
        name: str,
        config: ServerConfig,
        host: Host,
        detects_secrets: bool,
        on_listed: Callable[["McpConnection"], None],
    ) -> None:
        """`on_listed` is called once the server is ready, and whenever its offers change."""
        self.name, self.config = name, config
        self.offers = Offers()
        self.has_started = False
        self.problem = ""
        self.settled = trio.Event()
        """It is set once the server is ready, or has failed."""
        self.ended = trio.Event()
        self._host, self._detects_secrets, self._on_listed = host, detects_secrets, on_listed
        self._scope = trio.CancelScope()
        self._session: McpSession | None = None
        self._stderr = bytearray()
        self._own_secrets: list[str] = []
        self._secrets = Secrets(host.environment, detects=detects_secrets)

    @property
    def state(self) -> str:
        if not self.settled.is_set():
            return "starting"
        if not self.ended.is_set():
            return "running"
        return f"{'stopped' if self.has_started else 'failed'}: {self.problem}"

    def close(self) -> None:
        self._scope.cancel()

    async def run(self) -> None:
        """Never raises: what went wrong is kept in `problem`."""
        problem = "it was closed"
        deadline = trio.current_time() + START_TIMEOUT_S
        try:
            with self._scope:
                self._scope.deadline = deadline
                await self._serve()
            if not self.has_started and trio.current_time() >= deadline:
                problem = f"it did not answer within {START_TIMEOUT_S} s"
        except Exception as error:
            problem = _reason(error)
        finally:
            said = self._secrets.mask_excerpt(as_displayed(self._stderr.decode(errors="replace")))
            # Node and Java print the error first, so its stack would push it out.
            lines = (line for line in said.splitlines() if not _FRAME.match(line))
            last_lines = list(filter(str.strip, lines))[-_STDERR_LINES:]
            self.problem = repair("\n  ".join([self._secrets.mask(problem), *last_lines]))
            self._session = None
            self.ended.set()
            self.settled.set()

    async def _serve(self) -> None:
        config = self.config.expanded(self._host.environment)
        self._note_secrets(config.secrets())
        await trio.to_thread.run_sync(import_module, _SLOW_IMPORT, abandon_on_cancel=True)
        from actors.tools.mcp.sdk.client import open_session

        async with (
            open_session(
                self.name, config, self._host, self._stderr, self._note_secrets
            ) as session,
            trio.open_nursery() as nursery,
        ):
            nursery.start_soon(session.listen)
            self.offers = self._masked(await session.list_offers())
            self._session, self._scope.deadline, self.has_started = session, math.inf, True
            self.settled.set()
            while True:
                self._on_listed(self)
                await session.wait_for_change()
                await trio.sleep(_CHANGES_GATHER_S)
                with suppress(Exception):  # The old lists stay, and a call will say what is wrong.
                    self.offers = self._masked(await session.list_offers())

    def _note_secrets(self, secrets: Iterable[str]) -> None:
        """A token that a refresh has replaced stays masked."""
        if new := [each for each in dict.fromkeys(secrets) if each not in self._own_secrets]:
            self._own_secrets += new
            own = {f"MCP_SECRET_{n}": secret for n, secret in enumerate(self._own_secrets, 1)}
            variables = {**own, **self._host.environment}
            self._secrets = Secrets(variables, detects=self._detects_secrets)

    def _mask(self, text: str) -> str:
        return self._secrets.mask(repair(text))

    def _masked(self, offers: Offers) -> Offers:
        mask = self._mask
        return Offers(
            tuple(replace(each, description=mask(each.description)) for each in offers.tools),
            tuple(each._replace(description=mask(each.description)) for each in offers.prompts),
            tuple(map(mask, offers.resources)),
            mask(offers.instructions),
            tuple(map(mask, offers.problems)),
        )

    async def call(self, tool: str, arguments: str, progress: Callable[[str], None]) -> Output:
        async with self._request() as session:
            output = await session.call(tool, arguments, lambda line: progress(self._mask(line)))
        return replace(output, text=self._mask(output.text))

    async def get_prompt(self, name: str, values: dict[str, str]) -> Output:
        async with self._request() as session:
            output = await session.get_prompt(name, values)
        return replace(output, text=self._mask(output.text))

    async def read_resource(self, uri: str) -> Resource:
        async with self._request() as session:
            resource = await session.read_resource(uri)
        return resource._replace(text=self._mask(resource.text))

    @asynccontextmanager
    async def _request(self) -> AsyncIterator["McpSession"]:
        """Turns every failure into a `ToolError` that holds no secret."""
        await self.settled.wait()
        if self._session is None:
            raise ToolError(f"The MCP server {self.name} did not start: {self.problem}")
        try:
            yield self._session
        except ConnectionError:
            with trio.move_on_after(_OWN_END_S):
                await self.ended.wait()
            self.close()
            await self.ended.wait()
            raise ToolError(
                f"The MCP server {self.name} ended during the call, which may or may not have"
                f" taken effect. The next call starts it again. Cause: {self.problem}"
            ) from None
        except Exception as error:
            reason = self._mask(_reason(error))
            raise ToolError(f"The MCP server {self.name} failed: {reason}") from None


def _reason(error: BaseException) -> str:
    error = first_of(error)
    return explain(error) or type(error).__name__
