"""The SDK's side: connecting, listing and calling, in troupe's own types."""

import base64
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import httpx2
import msgspec
import trio
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from actors.tools.base import Output
from actors.tools.mcp.stdio import MESSAGE_LIMIT_BYTES, open_stdio
from actors.world.http.addresses import origin_of
from actors.world.http.connections import BASE_HEADERS, Pools, connection_error
from actors.world.images import Picture, fit_image
from events.content import ToolSpec, repair
from store.config.mcp_servers import ServerConfig
from store.errors import TroupeError

_PAGE_LIMIT = 100
_IMAGE_LIMIT = 20
_DESCRIPTION_LIMIT_CHARACTERS = 4000
_CONNECT_TIMEOUT_S = 30

# With no handler, Python would print the SDK's log over the screen.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class McpSession:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def list_tools(self) -> tuple[ToolSpec, ...]:
        """In the order of their names, whatever the server's."""
        if self._client.server_capabilities.tools is None:
            return ()
        specs: dict[str, ToolSpec] = {}
        cursor = None
        for _ in range(_PAGE_LIMIT):
            page = await self._client.list_tools(cursor=cursor)
            specs |= {tool.name: _spec_of(tool) for tool in page.tools}
            if not (cursor := page.next_cursor):
                return tuple(specs[name] for name in sorted(specs))
        raise TroupeError(f"its list of tools is over the limit of {_PAGE_LIMIT} pages")

    async def call(self, tool: str, arguments: str, show: Callable[[str], None]) -> Output:
        """Raises `ConnectionError` if this session is of no more use."""

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            show(message or f"{progress:g}" + (f" of {total:g}" if total else ""))

        try:
            result = await self._client.call_tool(
                tool, msgspec.json.decode(arguments), progress_callback=on_progress
            )
        except MCPError as error:
            # The second is how a server that has restarted refuses the old session.
            if isinstance(error, ConnectionClosedError) or error.code == types.INVALID_REQUEST:
                raise ConnectionError(str(error)) from error
            return Output(f"The server refused the call: {error}", failed=True)
        return await trio.to_thread.run_sync(_output_of, result)


@asynccontextmanager
async def open_session(
    config: ServerConfig, environment: Mapping[str, str], stderr: bytearray
) -> AsyncIterator[McpSession]:
    async with AsyncExitStack() as stack:
        if config.url:
            # A slow call is the watchdog's to judge, so reading has no time limit.
            timeout = httpx2.Timeout(_CONNECT_TIMEOUT_S, read=None)
            http = httpx2.AsyncClient(transport=_Transport(), headers=BASE_HEADERS, timeout=timeout)
            http.headers.update(config.headers)
            transport = streamable_http_client(
                config.url,
                http_client=await stack.enter_async_context(http),
                max_sse_event_size=MESSAGE_LIMIT_BYTES,
            )
        else:
            transport = open_stdio(config, environment, stderr)
        client = Client(transport, cache=None, validate_tool_results=False)
        yield McpSession(await stack.enter_async_context(client))


class _Transport(Pools, httpx2.AsyncBaseTransport):
    """Sends the SDK's requests through troupe's own connections."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        origin = origin_of(request.url)
        try:
            response = await (await self.for_origin(origin)).handle_async_request(request)
        except httpx2.TransportError as error:  # The type is kept, since the SDK acts on it.
            raise type(error)(str(connection_error(error, origin))) from error
        # The SDK's own error would not name the status.
        if request.method == "POST" and response.status_code in (401, 403):
            await response.aclose()
            raise TroupeError(f"it answered {response.status_code}, so check its `headers`")
        return response


def _spec_of(tool: types.Tool) -> ToolSpec:
    schema = {"type": "object", "properties": {}} | tool.input_schema  # Providers need both.
    description = (tool.description or tool.title or "")[:_DESCRIPTION_LIMIT_CHARACTERS]
    return ToolSpec(repair(tool.name), msgspec.json.encode(schema).decode(), repair(description))


def _output_of(result: types.CallToolResult) -> Output:
    texts: list[str] = []
    images: list[Picture] = []
    for block in result.content:
        match block:
            case types.TextContent():
                texts.append(block.text)
            case types.ImageContent() if len(images) < _IMAGE_LIMIT:
                try:
                    images.append(fit_image(base64.b64decode(block.data)))
                    texts.append(f"[an image of {images[-1].width}x{images[-1].height}]")
                except ValueError as error:
                    texts.append(f"[an image was left out: {error}]")
            case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
                texts.append(f"[{resource.uri}]\n{resource.text}")
            case types.ResourceLink():
                texts.append(f"[a link to {block.name}: {block.uri}]")
            case _:
                texts.append(f"[{block.type} content was left out]")
    if result.structured_content is not None and not _is_told(result.structured_content, texts):
        texts.append(msgspec.json.encode(result.structured_content).decode())
    return Output("\n".join(texts), failed=bool(result.is_error), images=tuple(images))


def _is_told(structured: object, texts: list[str]) -> bool:
    """Servers should repeat it as text, and the SDK wraps a plain value in `result`."""
    if texts and isinstance(structured, dict) and list(structured) == ["result"]:
        return True
    for text in texts:
        with suppress(msgspec.DecodeError, RecursionError):
            if msgspec.json.decode(text) == structured:
                return True
    return False
