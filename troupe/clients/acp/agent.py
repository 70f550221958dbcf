"""The protocol's methods. One process serves all of an editor's sessions, each with its log."""

import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path

import trio
from msgspec.structs import replace

from actors.base import Abilities, Host, Launch
from actors.cast import CAST
from actors.stage import Stage
from events.content import repair
from events.session import ExitReason, NoticeRaised
from events.text import one_line
from store.checkpoints.git import also_work_in
from store.config.mcp_servers import ServerConfig
from store.config.trust import load_repository
from store.errors import TroupeError, UsageError
from store.home import Home
from store.log import LogWriter
from store.sessions import Session, create_session, list_sessions
from troupe.clients.acp import requests
from troupe.clients.acp.menus import modes
from troupe.clients.acp.rpc import NOT_FOUND, Method, Peer, RpcError, describe
from troupe.clients.acp.session import EditorSession

_PAGE_SESSIONS = 50
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "audio": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": False},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}},
}


class Agent:
    def __init__(
        self,
        peer: Peer,
        nursery: trio.Nursery,
        home: Home,
        read_environment: Callable[[], Mapping[str, str]],
        launch_in: Callable[[Path], Launch],
    ) -> None:
        """The environment is read for each session, so that a key stored meanwhile counts."""
        self._peer, self._nursery = peer, nursery
        self._home, self._read_environment, self._launch_in = home, read_environment, launch_in
        self._sessions: dict[str, EditorSession] = {}
        self._exit: ExitReason | None = None
        self.methods: dict[str, Method] = {
            "initialize": (requests.Initialize, self._initialize),
            "session/new": (requests.NewSession, self._new),
            "session/load": (requests.ReopenSession, partial(self._reopen, shows_history=True)),
            "session/resume": (requests.ReopenSession, partial(self._reopen, shows_history=False)),
            "session/list": (requests.ListSessions, self._list),
            "session/close": (requests.OfSession, self._close),
            "session/prompt": (requests.Prompt, self._prompt),
            "session/cancel": (requests.OfSession, self._cancel),
            "session/set_mode": (requests.SetMode, self._set_mode),
        }

    def leave(self, reason: ExitReason) -> None:
        """Closes every session, and any that is still being opened."""
        self._exit = self._exit or reason
        for session in self._sessions.values():
            session.leave(self._exit)

    async def _initialize(self, _: requests.Initialize) -> object:
        return {
            "protocolVersion": 1,
            "agentCapabilities": _CAPABILITIES,
            "authMethods": [],
            "agentInfo": {"name": "troupe", "version": version("troupe")},
        }

    async def _new(self, request: requests.NewSession) -> object:
        name, session = await self._open(request, None, shows_history=False)
        return {"sessionId": name, "modes": modes(session.views)}

    async def _reopen(self, request: requests.ReopenSession, shows_history: bool) -> object:
        name, folder = request.session_id, _folder(request.cwd)
        logged = next((s for s in list_sessions(self._home, folder) if s.id == name), None)
        if logged is None:
            raise RpcError(NOT_FOUND, f"There is no session {name} in {folder}.")
        if name in self._sessions:
            if self._sessions[name].is_busy:
                raise TroupeError(f"Session {name} is working. Cancel its prompt first.")
            await self._close(requests.OfSession(name))
        _, session = await self._open(request, logged, shows_history=shows_history)
        return {"modes": modes(session.views)}

    async def _open(
        self, request: requests.NewSession, logged: Session | None, *, shows_history: bool
    ) -> tuple[str, EditorSession]:
        home, folder = self._home, _folder(request.cwd)
        also_work_in(folder)
        repository = load_repository(home, folder)
        usable = [server for server in request.mcp_servers if server.type in ("stdio", "http")]
        servers = {server.name: _config(server, folder) for server in usable}
        launch = replace(self._launch_in(folder), servers=servers)
        logged = logged or create_session(home, folder)
        environment = {**self._read_environment(), "PWD": str(folder)}
        host = Host(home, folder, logged, environment, launch, Abilities(True, prompts=True))
        log = LogWriter(logged.log)
        try:
            stage = Stage(CAST, log, host)
        except BaseException:
            log.close()
            raise
        for server in request.mcp_servers:
            if server not in usable:
                text = f"The editor's MCP server {server.name} was skipped: it uses {server.type}."
                stage.bus.post(NoticeRaised(text, "warning"), "input")
        needs_trust = repository.needs_trust and not repository.is_trusted
        session = EditorSession(stage, self._peer, needs_trust=needs_trust)
        session.relay.shows_history = shows_history
        await self._nursery.start(self._run, logged.id, session, log)
        await session.relay.has_history.wait()
        if session.problem:
            raise TroupeError(session.problem)
        self._nursery.start_soon(session.relay.offer_menus)  # It runs after the reply is queued.
        return logged.id, session

    async def _run(
        self, name: str, session: EditorSession, log: LogWriter, task_status: trio.TaskStatus[None]
    ) -> None:
        """A session that breaks off takes no other with it."""
        self._sessions[name], problem = session, ""
        if self._exit:
            session.leave(self._exit)
        try:
            with closing(log):
                await session.run(task_status)
        except Exception as error:
            problem = describe(error)
            print(f"troupe: session {name}: {problem}", file=sys.stderr)
        finally:
            del self._sessions[name]
            session.end(problem)

    async def _list(self, request: requests.ListSessions) -> object:
        folder = _folder(request.cwd) if request.cwd else None
        if request.cursor and not request.cursor.isdecimal():
            raise UsageError(f"{request.cursor!r} is not a cursor that session/list gave.")
        return await trio.to_thread.run_sync(self._page, folder, request, int(request.cursor or 0))

    def _page(self, folder: Path | None, request: requests.ListSessions, start: int) -> object:
        page: list[dict[str, str]] = []
        for index, session in enumerate(list_sessions(self._home, folder)[start:], start):
            if len(page) == _PAGE_SESSIONS:
                return {"sessions": page, "nextCursor": str(index)}
            if (overview := session.overview()).turns:
                when = datetime.fromtimestamp(overview.last_activity, UTC)
                page.append(
                    {
                        "sessionId": overview.id,
                        # An editor compares it with its own spelling, which may have a link in it.
                        "cwd": repair(request.cwd or overview.folder),
                        "title": one_line(overview.first_prompt, 100),
                        "updatedAt": when.isoformat(timespec="seconds"),
                    }
                )
        return {"sessions": page}

    async def _close(self, request: requests.OfSession) -> None:
        session = self._session(request)
        session.leave("asked")
        await session.closed.wait()

    async def _prompt(self, request: requests.Prompt) -> object:
        return {"stopReason": await self._session(request).prompt(request.prompt)}

    async def _cancel(self, request: requests.OfSession) -> None:
        self._session(request).cancel()

    async def _set_mode(self, request: requests.SetMode) -> None:
        await self._session(request).set_mode(request.mode_id)

    def _session(self, request: requests.OfSession) -> EditorSession:
        if request.session_id not in self._sessions:
            raise RpcError(NOT_FOUND, f"Session {request.session_id} is not open. Load it first.")
        return self._sessions[request.session_id]


def _folder(cwd: str) -> Path:
    if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
        raise UsageError(f"`cwd` must be the absolute path of a folder, and {cwd!r} is not.")
    return Path(cwd).resolve()


def _config(server: requests.McpServer, folder: Path) -> ServerConfig:
    if not (server.url if server.type == "http" else server.command):
        raise UsageError(f"The MCP server {server.name} has no command or URL.")
    return ServerConfig(
        type=server.type,
        command=server.command,
        args=server.args,
        env={each.name: each.value for each in server.env},
        cwd=str(folder),
        url=server.url,
        headers={each.name: each.value for each in server.headers},
    )
