"""The connection to one MCP server, from its start to its end. A restart makes a new one."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

import trio
from msgspec.structs import replace

from actors.tools.base import Output, ToolError
from actors.world.capture import as_displayed
from events.content import ToolSpec, repair
from store.config.mcp_servers import ServerConfig
from store.config.secrets import Secrets, child_environment
from store.errors import explain

if TYPE_CHECKING:
    from actors.tools.mcp.client import McpSession

START_TIMEOUT_S = 120
"""The wait is long, since `npx` and `uvx` download a server at its first start."""
_SLOW_IMPORT = "actors.tools.mcp.client"
_STDERR_LINES = 8
_OWN_END_S = 1
"""A connection that ends by itself knows why, so it gets this long to do so."""


class McpConnection:
    def __init__(
        self,
        name: str,
        config: ServerConfig,
        environment: Mapping[str, str],
        detects_secrets: bool = False,
    ) -> None:
        self.name, self.config = name, config
        self.tools: tuple[ToolSpec, ...] | None = None
        """None until the server has listed its tools."""
        self.problem = ""
        self.settled = trio.Event()
        """It is set once the server is ready, or has failed."""
        self.ended = trio.Event()
        self._environment = environment
        self._scope = trio.CancelScope()
        self._session: McpSession | None = None
        self._stderr = bytearray()
        self._masking = partial(Secrets, detects=detects_secrets)
        self._secrets = self._masking(environment)

    @property
    def state(self) -> str:
        if not self.settled.is_set():
            return "starting"
        if not self.ended.is_set():
            return "running"
        return f"{'failed' if self.tools is None else 'stopped'}: {self.problem}"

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
            if self.tools is None and trio.current_time() >= deadline:
                problem = f"it did not answer within {START_TIMEOUT_S} s"
        except Exception as error:
            problem = _reason(error)
        finally:
            said = self._secrets.mask_excerpt(as_displayed(self._stderr.decode(errors="replace")))
            last_lines = said.strip().splitlines()[-_STDERR_LINES:]
            self.problem = repair("\n  ".join([self._secrets.mask(problem), *last_lines]))
            self._session = None
            self.ended.set()
            self.settled.set()

    async def _serve(self) -> None:
        config = self.config.expanded(self._environment)
        own = {f"MCP_SECRET_{n}": secret for n, secret in enumerate(config.secrets(), 1)}
        self._secrets = self._masking({**own, **self._environment})
        await trio.to_thread.run_sync(import_module, _SLOW_IMPORT, abandon_on_cancel=True)
        from actors.tools.mcp.client import open_session

        environment = child_environment(self._environment)
        async with open_session(config, environment, self._stderr) as session:
            self.tools = tuple(
                replace(tool, description=self._secrets.mask(tool.description))
                for tool in await session.list_tools()
            )
            self._session, self._scope.deadline = session, math.inf
            self.settled.set()
            await trio.sleep_forever()

    async def call(self, tool: str, arguments: str, progress: Callable[[str], None]) -> Output:
        await self.settled.wait()
        if self._session is None:
            raise ToolError(f"The MCP server {self.name} did not start: {self.problem}")
        mask = self._secrets.mask
        try:
            output = await self._session.call(tool, arguments, lambda line: progress(mask(line)))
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
            raise ToolError(f"The MCP server {self.name} failed: {mask(_reason(error))}") from None
        return replace(output, text=mask(output.text))


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return explain(error) or type(error).__name__
