"""An MCP server behind the SDK's own authorisation server, on a free port that it prints.

Files in its folder steer it: `deny` declines a login, `lifetime` holds an access token's seconds,
`revoked` lists access tokens, and `forget` ends every token. It adds what it issues to `issued`.
"""

import secrets
import socket
import sys
import time
from pathlib import Path

import uvicorn
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import Context, MCPServer
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

TRANSPORT, REDIRECT = sys.argv[1], sys.argv[2:]
"""With a redirect URI, there is one registered client, and no other may register."""
listener = socket.create_server(("127.0.0.1", 0))
SITE = f"http://127.0.0.1:{listener.getsockname()[1]}"
URL = f"{SITE}/{'sse' if TRANSPORT == 'sse' else 'mcp'}"


class Provider:
    def __init__(self):
        self.codes, self.access, self.refresh = {}, {}, {}
        self.clients = {}
        if REDIRECT:
            self.clients["known"] = OAuthClientInformationFull(
                client_id="known",
                redirect_uris=REDIRECT,
                token_endpoint_auth_method="none",
                scope="use",
            )

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        back = str(params.redirect_uri)
        if Path("deny").exists():
            return construct_redirect_uri(back, error="access_denied", state=params.state)
        code = secrets.token_hex(20)
        fields = params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, expires_at=time.time() + 60, **fields
        )
        return construct_redirect_uri(back, code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return self._issue(client, self.codes.pop(code.code))

    async def load_refresh_token(self, client, token):
        return None if Path("forget").exists() else self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        return self._issue(client, self.refresh.pop(token.token))  # Each works only once.

    async def load_access_token(self, token):
        is_ended = Path("forget").exists() or token in _read("revoked")
        return None if is_ended else self.access.get(token)

    def _issue(self, client, grant):
        access, refresh = secrets.token_hex(20), secrets.token_hex(20)
        lifetime_s = int(_read("lifetime") or 3600)
        shared = {"client_id": client.client_id, "scopes": grant.scopes, "resource": grant.resource}
        expires_at = int(time.time()) + lifetime_s
        self.access[access] = AccessToken(token=access, expires_at=expires_at, **shared)
        self.refresh[refresh] = RefreshToken(token=refresh, **shared)
        with Path("issued").open("a") as issued:
            print(access, refresh, file=issued)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=lifetime_s)


def _read(name):
    return Path(name).read_text() if Path(name).exists() else ""


server = MCPServer(
    "guarded",
    auth_server_provider=Provider(),
    auth=AuthSettings(
        issuer_url=SITE,
        resource_server_url=URL,
        validate_token_resource=True,
        required_scopes=["use"],
        client_registration_options=ClientRegistrationOptions(
            enabled=not REDIRECT, default_scopes=["use"]
        ),
    ),
)


@server.tool()
def whoami(context: Context) -> str:
    return context.request_context.request.headers["authorization"]


print(URL, flush=True)
app = server.sse_app() if TRANSPORT == "sse" else server.streamable_http_app()
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])
