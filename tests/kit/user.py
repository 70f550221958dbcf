"""A user with a home, a working folder and a model server, who runs the real program."""

import io
import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import yaml

from events.session import ActorFailed
from replay.audit.verify import verify
from replay.check import check
from store.home import Home
from store.readable.audit import Audit
from store.sessions import list_sessions
from tests.kit.live import open_live
from tests.kit.terminal import Terminal
from troupe import cli

ROOT = Path(__file__).parents[2]
TROUPE = str(Path(sys.executable).with_name("troupe"))
TIMEOUT_S = 60


class User:
    def __init__(self, root, server):
        self.program = TROUPE
        self.server = server
        self.home = Home(root / "troupe-home")
        self.folder = root.resolve() / "project"
        self.folder.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            # The environment may have been installed from another clone.
            "PYTHONPATH": str(ROOT),
            "HOME": str(root),
            "LANG": "C.UTF-8",
            "TROUPE_HOME": str(self.home.root),
            "TROUPE_MODEL": "compat/test-model",
            "TROUPE_BASE_URL": server.base_url,
            "TROUPE_REFINE": "off",
            "TROUPE_RETRY_DELAY": "10ms",
            # Discovery and downloads must never leave the test's own server.
            "OLLAMA_HOST": server.url,
            "HF_ENDPOINT": server.url,
            "TROUPE_SEARXNG_URL": server.url,
            "TROUPE_DUCKDUCKGO_URL": server.url,
            "TROUPE_WOLFRAM_URL": server.url,
        }
        self.expects_damage = False
        self.expects_failures = False

    def run(self, *arguments, input="", status=0, timeout_s=TIMEOUT_S):
        """The finished process, with `out` and `err` as text. A status of None accepts any."""
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            input=input.encode() if isinstance(input, str) else input,
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            timeout=timeout_s,
        )
        return _checked(done, status)

    def call(self, *arguments, status=0):
        """As `run`, without the cost of a process. For commands that open no session."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with (
            patch.dict(os.environ, self.env, clear=True),
            patch("troupe.cli.gc"),  # These two would outlast the command.
            patch("signal.signal"),
            chdir(self.folder),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                code = cli.run([*map(str, arguments)])
            except SystemExit as leaving:
                code = leaving.code
        streams = out.buffer.getvalue(), err.buffer.getvalue()
        return _checked(subprocess.CompletedProcess(arguments, code, *streams), status)

    def json(self, *arguments):
        return [json.loads(line) for line in self.run(*arguments, "--json").stdout.splitlines()]

    @contextmanager
    def start(self, *arguments):
        """A running process with pipes for all three streams."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [self.program, *arguments],
            env=self.env,
            cwd=self.folder,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def terminal(self, *arguments, **size):
        return Terminal([self.program, *arguments], self.env, self.folder, **size)

    def live(self, **options):
        """A session inside the test's own trio run: far quicker than a process."""
        return open_live(self, **options)

    def write(self, name, content):
        return _write(self.folder / name, content)

    def write_home(self, name, content):
        return _write(self.home.root / name, content)

    def saved_settings(self):
        return yaml.safe_load(self.home.settings.read_text())

    @property
    def session(self):
        return list_sessions(self.home, self.folder)[0]

    def events(self, kind=object):
        """Of the latest session."""
        return [r.event for r in self.session.reader().records() if isinstance(r.event, kind)]

    def sent(self, index=-1):
        """The messages of a Chat Completions request, after the system prompt."""
        return [
            (m["role"], m.get("content")) for m in self.server.requests[index].json["messages"][1:]
        ]

    def check_sessions(self):
        assert not self.server.rejections
        if self.expects_damage:
            return
        audited = Counter()
        for session in list_sessions(self.home, None):
            check_session(session, expects_failures=self.expects_failures)
            audit = Audit.of(session)
            audited.update(audit.body(n) for n, request in audit.requests.items() if request.sent)
        received = Counter(request.body for request in self.server.requests)
        assert not received - audited, "the server received a request that no audit shows"


def _checked(done, status):
    done.out, done.err = done.stdout.decode(errors="replace"), done.stderr.decode()
    assert "Traceback" not in done.err and "internal error" not in done.err, done.err
    assert status in (None, done.returncode), f"status {done.returncode}\n{done.out}{done.err}"
    return done


def check_session(session, *, expects_failures=False):
    events = (record.event for record in session.reader().records())
    if not expects_failures:
        assert [event for event in events if isinstance(event, ActorFailed)] == []
    verify(session)
    divergence = check(session, strict=True).divergence
    assert divergence is None, divergence.describe()


def _write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
