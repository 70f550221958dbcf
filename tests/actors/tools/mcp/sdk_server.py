"""A server written with the SDK: over stdio, or with `http` or `sse` on a port that it prints."""

import io
import os
import socket
import subprocess
import sys
from pathlib import Path

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, ToolAnnotations

server = MCPServer("sample")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
def variable(name: str) -> str:
    return os.environ.get(name, "unset")


@server.tool()
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@server.tool()
def refuse() -> str:
    raise ToolError("not today")


@server.tool()
def structured() -> CallToolResult:
    return CallToolResult(content=[], structured_content={"degrees": 21})


@server.tool()
def picture() -> Image:
    from PIL import Image as Pillow

    data = io.BytesIO()
    Pillow.new("RGB", (3, 2)).save(data, "PNG")
    return Image(data=data.getvalue(), format="png")


@server.tool()
async def endless(context: Context) -> str:
    await context.report_progress(1, 2, "halfway")
    try:
        await anyio.sleep_forever()
    finally:
        Path("cancelled").touch()


@server.tool()
def spawn() -> str:
    return f"{os.getpid()} {subprocess.Popen(['sleep', '60']).pid}"


@server.tool()
def die() -> str:
    print("out of cheese" + "\n    at slice (a.js:1:2)" * 10, file=sys.stderr, flush=True)
    os._exit(3)


@server.tool()
async def grow(context: Context) -> str:
    server.tool(name="grown")(add)
    await context.notify_tools_changed()
    return "grown"


if Path("extra").exists():
    server.tool(name="extra")(add)

if sys.argv[1:]:
    import uvicorn

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    app = server.sse_app() if sys.argv[1] == "sse" else server.streamable_http_app()
    uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
else:
    print("chatter on stderr", file=sys.stderr)
    server.run()
