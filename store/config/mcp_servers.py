"""One MCP server's configuration: filling in its variables, and showing it safely."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from events.regex import regex
from store.config.secrets import HIDDEN, SECRET_NAME, is_provider_key
from store.errors import TroupeError

_VARIABLE = regex(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_EDITOR_INPUT = regex(r"\$\{input:[^}]*\}")
_FOLDER_VARIABLES = ("workspaceFolder", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT")
"""Other clients set these to the folder that lists the server."""
# Only what cannot be shell code or a variable is hidden in a command, so hiding disguises nothing.
_TOKEN = r"[\w.+/=~%:-]+"
_SECRET_IN_WORD = regex(
    rf"(://[\w.%-]*:|://(?=[\w.%-]+@))([\w.+=~%-]+)(?=@)|([?&][\w.-]+=|Bearer |Basic "
    rf"|(?:{SECRET_NAME.pattern})[\w-]*=)({_TOKEN})",
    re.IGNORECASE,
)


class OAuthConfig(msgspec.Struct, frozen=True, rename="camel"):
    """Most servers need none of this: they let troupe register itself, and name their scopes."""

    client_id: str = ""
    client_secret: str = ""
    issuer: str = ""
    callback_port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 0
    scopes: tuple[str, ...] | str = ()


class ServerConfig(msgspec.Struct, frozen=True):
    """Keys that other clients add are ignored."""

    type: str = ""
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    oauth: OAuthConfig = OAuthConfig()
    roots: tuple[str, ...] | None = None
    """The folders that the server is told to work in. None leaves the choice to troupe."""
    folder: str = ""
    """The folder that lists the server. It is never read from a file."""

    def for_digest(self) -> dict[str, Any]:
        """Later keys count only where they are set, so that trust that was given earlier holds."""
        fields: dict[str, Any] = msgspec.to_builtins(self)
        unset = {"folder": True, "oauth": self.oauth == OAuthConfig(), "roots": self.roots is None}
        return {name: value for name, value in fields.items() if not unset.get(name)}

    @property
    def sends_own_credentials(self) -> bool:
        return "authorization" in map(str.lower, self.headers)

    def expanded(self, environment: Mapping[str, str]) -> "ServerConfig":
        """With `${VAR}` and `${VAR:-default}` filled in. Raises `TroupeError`."""
        of_editors = {"userHome": environment.get("HOME", "~"), "pathSeparator": "/"}
        environment = of_editors | dict.fromkeys(_FOLDER_VARIABLES, self.folder) | {**environment}

        def value_of(found: re.Match[str]) -> str:
            name, default = found.groups()
            if is_provider_key(name):
                raise TroupeError(
                    f"{name} is a provider's key, which no server is given."
                    " If this one needs it, export it under another name"
                )
            if default is None and name not in environment:
                raise TroupeError(f"the variable {name} is not set")
            return environment.get(name) or default or ""

        def fill(text: str) -> str:
            if asked := _EDITOR_INPUT.search(text):
                raise TroupeError(f"only an editor can ask for {asked[0]}. Use ${{VARIABLE}}")
            return _VARIABLE.sub(value_of, text)

        oauth = self.oauth
        return replace(
            self,
            oauth=replace(
                oauth, client_id=fill(oauth.client_id), client_secret=fill(oauth.client_secret)
            ),
            roots=self.roots and tuple(map(fill, self.roots)),
            command=fill(self.command),
            args=tuple(map(fill, self.args)),
            env={name: fill(value) for name, value in self.env.items()},
            cwd=fill(self.cwd),
            url=fill(self.url),
            headers={name: fill(value) for name, value in self.headers.items()},
        )

    def secrets(self) -> list[str]:
        found: list[str] = []

        def note(secret: str) -> str:
            found.append(secret)
            return secret

        self._concealed(note)
        return found

    def describe(self) -> Iterator[str]:
        """Lines for the user to judge it by."""
        shown = self._concealed(lambda _: HIDDEN)
        yield shown.url or shlex.join([shown.command, *shown.args])
        if shown.command:
            yield f"in {shown.cwd}"
        yield from (f"{name}={shlex.quote(value)}" for name, value in shown.env.items())
        yield from (f"{name}: {value}" for name, value in shown.headers.items())
        if shown.roots:
            yield f"roots: {shlex.join(shown.roots)}"
        oauth = msgspec.to_builtins(shown.oauth)
        yield from (f"oauth {name}: {value}" for name, value in oauth.items() if value)

    def _concealed(self, hide: Callable[[str], str]) -> "ServerConfig":
        def within(word: str) -> str:
            return _SECRET_IN_WORD.sub(lambda m: (m[1] or m[3]) + hide(m[2] or m[4]), word)

        def variable(found: re.Match[str]) -> str:
            name, default = found.groups()
            return f"${{{name}:-{hide(default)}}}" if default else found[0]

        def whole(value: str) -> str:
            """Variables stay in view: the user must see which of them would be sent."""
            if _VARIABLE.search(value):
                return _VARIABLE.sub(variable, value)
            secret = value.removeprefix("Bearer ").removeprefix("Basic ")
            return value.removesuffix(secret) + hide(secret)

        def argument(before: str, word: str) -> str:
            follows_flag = re.fullmatch(r"--[\w-]+", before) and SECRET_NAME.search(before)
            return hide(word) if follows_flag and re.fullmatch(_TOKEN, word) else within(word)

        secret = self.oauth.client_secret
        return replace(
            self,
            oauth=replace(self.oauth, client_secret=secret and whole(secret)),
            args=tuple(map(argument, ("", *self.args), self.args)),
            env={
                name: whole(value) if SECRET_NAME.search(name) else within(value)
                for name, value in self.env.items()
            },
            url=within(self.url),
            headers={name: whole(value) for name, value in self.headers.items()},
        )
