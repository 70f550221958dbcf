"""An MCP server without the SDK, so that it starts at once and may break the protocol's rules."""

import base64
import json
import sys

TOOLS = [
    {"name": "untyped", "inputSchema": {"properties": {"a": {"type": "string"}}}},
    {"name": "bare", "annotations": "safe", "outputSchema": {"type": "array"}},
    {"name": "either", "inputSchema": {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]}},
    {"name": "listed", "inputSchema": {"type": "array"}},
    {"name": "malformed", "inputSchema": {"properties": []}},
    {"description": "nameless"},
    {"name": "roots", "inputSchema": {"type": "object"}},
    {"name": "change", "inputSchema": {"type": "object"}},
]
ARGUMENTS = [{"name": "file", "required": True}, {"name": "focus"}]
PROMPTS = [{"name": "Review", "description": "Review a file", "arguments": ARGUMENTS}]
RESOURCES = {
    "notes://today": {"text": "buy milk"},
    "notes://blob": {"blob": base64.b64encode(b"in a blob").decode(), "mimeType": "text/plain"},
    "notes://binary": {"blob": base64.b64encode(bytes(range(64))).decode()},
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(words):
    return {"type": "text", "text": words}


def answer(method, params):
    match method, params.get("name") or params.get("uri"):
        case "initialize", _:
            return {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {"listChanged": True}, "prompts": {}, "resources": {}},
                "serverInfo": {"name": "plain", "version": "1"},
                "instructions": "Call roots first.",
            }
        case "tools/list", _:
            return {"tools": TOOLS}
        case "tools/call", "roots":
            send(id="roots", method="roots/list")
            reply = json.loads(sys.stdin.readline())
            roots = reply["result"]["roots"] if "result" in reply else [{"uri": "refused"}]
            uris = " ".join(root["uri"] for root in roots)
            return {"content": [text(uris)], "structuredContent": {"content": uris}}
        case "tools/call", "change":
            TOOLS[0] = {"name": "fresh"}
            send(method="notifications/tools/list_changed")
            return {"content": [text("changed")]}
        case "tools/call", name:
            return {"content": [text(name)], "structuredContent": {"lines": 3}}
        case "prompts/list", _:
            return {"prompts": [*PROMPTS, {"name": "stuck"}]}
        case "prompts/get", "Review":
            asked = f"Review {json.dumps(params['arguments'])} and @private.txt"
            return {"messages": [{"role": "user", "content": text(asked)}]}
        case ("prompts/get", "stuck") | ("resources/read", "notes://stuck"):
            return None
        case "resources/list", _:
            return {"resources": [{"uri": uri, "name": uri} for uri in RESOURCES]}
        case "resources/read", uri if uri in RESOURCES:
            return {"contents": [{"uri": uri, **RESOURCES[uri]}]}
    raise LookupError("no such thing")


while line := sys.stdin.readline():
    request = json.loads(line)
    if "id" in request:
        try:
            if result := answer(request["method"], request.get("params") or {}):
                send(id=request["id"], result=result)
        except LookupError as error:
            send(id=request["id"], error={"code": -32601, "message": str(error)})
