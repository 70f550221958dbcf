"""OAuth for remote servers. The SDK runs the flow and refreshes; troupe only keeps the tokens."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import httpx2
import trio
from mcp.client import oauth

from actors.tools.mcp.sdk.http import new_client
from store.config.mcp_logins import read_login, secrets_in_login, swap_login
from store.config.mcp_servers import ServerConfig
from store.errors import TroupeError
from store.home import Home

_USER = "troupe"
"""The SDK serves applications with many users, but a home has only one."""

NoteSecrets = Callable[[Iterable[str]], None]


async def stored_auth(home: Home, config: ServerConfig, note: NoteSecrets) -> httpx2.Auth | None:
    """None without a login. It never opens a browser. `note` is told of each token it uses."""
    if config.sends_own_credentials:
        return None
    record = await trio.to_thread.run_sync(read_login, home, config.url)
    if record is None:
        return None
    try:
        tokens = oauth.StoredTokens.model_validate_json(record).tokens
    except ValueError:  # The server then asks for a new login, which replaces this one.
        return None
    return _auth(config, _Store(home, note), tokens.authorization_server.issuer) if tokens else None


async def log_in(name: str, config: ServerConfig, home: Home) -> None:
    """Raises `TroupeError`. An earlier login is replaced only if this one succeeds."""
    store = oauth.InMemoryOAuthStore()
    try:
        issuer = config.oauth.issuer
        if config.oauth.client_id and not issuer:
            issuer = (await _auth(config, store, "").discover()).authorization_server.issuer
        await oauth.authorize_in_browser(_auth(config, store, issuer))
    except oauth.OAuthError as error:
        raise TroupeError(f"Not logged in to {name}: {explain_refusal(name, error)}.") from None
    context = oauth.AuthContext(server_url=config.url, user_id=_USER)
    record = await store.get(oauth.StoreKey(kind="tokens", context=context))
    if not (record and swap_login(home, config.url, read_login(home, config.url), record)):
        raise TroupeError(f"The login to {name} could not be stored. Try again.")


def explain_refusal(name: str, error: oauth.OAuthError) -> str:
    log_in_again = f"run `troupe login mcp:{name}` and /mcp reload"
    match error:
        case oauth.AuthorizationRequiredError(reason="insufficient_scope"):
            scopes = " ".join(error.challenge.scopes) if error.challenge else ""
            return f"it needs more scopes ({scopes}). List them in `oauth.scopes`, {log_in_again}"
        case oauth.AuthorizationRequiredError():
            return f"its login has ended, so {log_in_again}"
        case oauth.PreRegistrationRequiredError():
            return (
                f"{error.issuer} does not let troupe register itself. Register an application"
                " there with the redirect URI http://localhost:PORT/callback, and set"
                " `oauth.clientId` and `oauth.callbackPort`"
            )
    cause = error.__cause__
    return f"{error}: {cause}" if isinstance(cause, httpx2.TransportError) else str(error)


def _auth(config: ServerConfig, store: oauth.OAuthStore, issuer: str) -> oauth.UserAuth:
    own = config.oauth
    scopes = own.scopes.split() if isinstance(own.scopes, str) else own.scopes
    try:
        settings = oauth.ServerSettings(scopes=scopes or None, issuer=own.issuer or None)
        if own.callback_port:
            address = f"http://localhost:{own.callback_port}/callback"
            settings = replace(settings, redirect_uri=address, allow_fixed_redirect_uri=True)
        if own.client_id and issuer:
            client = oauth.RegisteredClient(
                issuer=own.issuer or issuer,
                client_id=own.client_id,
                client_secret=own.client_secret or None,
            )
            settings = replace(settings, client=client)
        app = oauth.OAuthApp(
            "troupe",
            store=store,
            server_settings={config.url: settings},
            http_client_factory=new_client,
        )
        return app.auth(config.url, user_id=_USER)
    except ValueError as error:
        raise TroupeError(f"its `url` or `oauth` cannot be used: {error}") from None


class _Store(oauth.InMemoryOAuthStore):
    """Keeps tokens in the credentials file, which every session shares, and the rest in memory."""

    def __init__(self, home: Home, note: NoteSecrets) -> None:
        super().__init__()
        self._home, self._note = home, note

    async def get(self, key: oauth.StoreKey) -> str | None:
        if key.kind != "tokens" or not key.context:
            return await super().get(key)
        record = await trio.to_thread.run_sync(read_login, self._home, key.context.server_url)
        self._note(secrets_in_login(record or ""))
        return record

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if key.kind != "tokens" or not key.context:
            return await super().compare_and_set(key, expected, value, ttl)
        self._note(secrets_in_login(value or ""))
        url = key.context.server_url
        return await trio.to_thread.run_sync(swap_login, self._home, url, expected, value)
