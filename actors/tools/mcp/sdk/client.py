"""Opens a session with a server, and speaks to it in troupe's own types."""

import os
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import msgspec
import trio
from mcp import Client, types
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from actors.base import Host
from actors.tools.base import Output
from actors.tools.mcp.offers import Offers, Resource
from actors.tools.mcp.sdk import results
from actors.tools.mcp.sdk.http import HttpLink
from actors.tools.mcp.sdk.listing import Lister
from actors.tools.mcp.sdk.oauth import NoteSecrets, explain_refusal, stored_auth
from actors.tools.mcp.sdk.stdio import open_stdio
from store.config.mcp_servers import ServerConfig
from store.config.secrets import child_environment
from store.errors import TroupeError, first_of

_NOT_STREAMABLE = (400, 404, 405)
"""How a server that has only the older SSE transport answers a POST to its address."""
_LISTEN_AGAIN_S = 5
_CHANGES = (
    types.ToolListChangedNotification,
    types.PromptListChangedNotification,
    types.ResourceListChangedNotification,
)


class McpSession:
    """Its requests raise `ConnectionError` if the session is of no more use."""

    _client: Client

    def __init__(self, name: str, roots: list[Path] | None) -> None:
        self._name, self._roots = name, roots
        self._lister = Lister()
        self._changed = trio.Event()

    async def connect(self, stack: AsyncExitStack, transport: Any, mode: str = "auto") -> None:
        client = Client(
            transport,
            mode=mode,
            cache=None,
            validate_tool_results=False,
            middleware=[self._lister.mend_tools],
            message_handler=self._hear,
            list_roots_callback=None if self._roots is None else self._list_roots,
        )
        self._client = await stack.enter_async_context(client)

    async def _hear(self, message: object) -> None:
        if isinstance(message, _CHANGES):
            self._changed.set()

    async def _list_roots(self, context: object) -> types.ListRootsResult:
        roots = [{"uri": path.as_uri(), "name": path.name} for path in self._roots or ()]
        return types.ListRootsResult.model_validate({"roots": roots})

    async def listen(self) -> None:
        """Newer servers tell of changes only to a client that subscribes. Older ones always do."""
        able = self._client.server_capabilities
        wanted: dict[str, Any] = {
            f"{kind}_list_changed": True
            for kind in ("tools", "prompts", "resources")
            if getattr(getattr(able, kind), "list_changed", False)
        }
        with suppress(MCPError, OAuthError):  # Its lists are then taken to be fixed.
            while wanted and self._client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                with suppress(SubscriptionLost):
                    async with self._client.listen(**wanted) as changes:
                        async for _ in changes:
                            self._changed.set()
                await trio.sleep(_LISTEN_AGAIN_S)

    async def wait_for_change(self) -> None:
        """Returns once a list has changed since `list_offers` last began."""
        await self._changed.wait()

    async def list_offers(self) -> Offers:
        self._changed = trio.Event()
        with self._in_our_words():
            return await self._lister.list_offers(self._client)

    async def call(self, tool: str, arguments: str, show: Callable[[str], None]) -> Output:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            show(message or f"{progress:g}" + (f" of {total:g}" if total else ""))

        try:
            with self._in_our_words():
                result = await self._client.call_tool(
                    tool, msgspec.json.decode(arguments), progress_callback=on_progress
                )
        except MCPError as error:
            return Output(f"The server refused the call: {error}", failed=True)
        return await trio.to_thread.run_sync(results.output_of_call, result)

    async def get_prompt(self, name: str, values: dict[str, str]) -> Output:
        with self._in_our_words():
            result = await self._client.get_prompt(name, values)
        return await trio.to_thread.run_sync(results.output_of_prompt, result)

    async def read_resource(self, uri: str) -> Resource:
        with self._in_our_words():
            result = await self._client.read_resource(uri)
        return await trio.to_thread.run_sync(results.resource_of, result)

    @contextmanager
    def _in_our_words(self) -> Iterator[None]:
        try:
            yield
        except OAuthError as error:
            raise TroupeError(explain_refusal(self._name, error)) from None
        except MCPError as error:
            # The second is how a server that has restarted refuses the old session.
            if isinstance(error, ConnectionClosedError) or error.code == types.INVALID_REQUEST:
                raise ConnectionError(str(error)) from error
            raise


@asynccontextmanager
async def open_session(
    name: str, config: ServerConfig, host: Host, stderr: bytearray, note: NoteSecrets
) -> AsyncIterator[McpSession]:
    """`stderr` keeps the end of a child's error output, and `note` is told of each OAuth token."""
    session = McpSession(name, roots_of(config, host.folder))
    async with AsyncExitStack() as stack:
        if not config.url:
            environment: Mapping[str, str] = child_environment(host.environment)
            await session.connect(stack, open_stdio(config, environment, stderr))
        else:
            auth = await stored_auth(host.home, config, note)
            try:
                await _connect_over_http(
                    session, stack, config, lambda: HttpLink(name, config, auth)
                )
            except* OAuthError as refused:
                error = cast(OAuthError, first_of(refused))
                raise TroupeError(explain_refusal(name, error)) from None
        yield session


async def _connect_over_http(
    session: McpSession, stack: AsyncExitStack, config: ServerConfig, new: Callable[[], HttpLink]
) -> None:
    if config.type != "sse":
        link = new()
        try:
            return await session.connect(stack, link.streamable())
        except Exception:
            if link.last_status not in _NOT_STREAMABLE:
                raise
            if config.type:
                why = f"it answered {link.last_status}, so check its `url` and `type`"
                raise TroupeError(why) from None
    await session.connect(stack, new().sse(), "legacy")


def roots_of(config: ServerConfig, folder: Path) -> list[Path] | None:
    """None if the server is not to be offered any.

    The official filesystem server takes roots in place of the folders in its arguments. So a
    server whose arguments name a folder gets none, or its reach could grow without a word.
    """
    if config.roots is not None:
        paths = (Path(config.folder, Path(root).expanduser()).resolve() for root in config.roots)
        return list(paths) or None
    cwd = Path(config.cwd).expanduser()
    words = (os.path.expanduser(word.rpartition("=")[2]) for word in config.args)  # noqa: PTH111
    names_folder = any(word and os.path.isdir(cwd / word) for word in words)  # noqa: PTH112
    return None if names_folder else [folder]
