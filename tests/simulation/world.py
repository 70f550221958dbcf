"""One seeded run: the real actors, bus and store, over a mock clock, a faulty disk and model.

Threads run inline and trio's scheduler is seeded, so that a seed gives the same log every time.
"""

import itertools
import math
import os
import random
from collections import Counter
from contextlib import ExitStack, closing, nullcontext
from functools import cache
from hashlib import sha256
from unittest.mock import patch

import trio
import trio.testing
from msgspec.structs import replace

from actors.base import Abilities, Host, Launch, Views
from actors.cast import CAST
from actors.llm.prices import look_up
from actors.notifier import Notifier
from actors.stage import Stage
from actors.tools.base import Output
from actors.tools.bash_exec import BashExec
from actors.tools.edit_file import EditFile
from actors.tools.table import TOOLS
from events.base import Record
from events.history import SummaryStarted
from events.hooks import HooksWanted
from events.questions import QuestionAnswered, QuestionAsked, track_open_questions
from events.requests import ChunkReceived, RequestSent, RetryScheduled
from events.runtime.routing import applies, decides
from events.sandbox import SandboxProbed
from events.session import AppendFailed, AttendanceChanged, ExitRequested, SessionClosed
from events.tools import RoundStarted, ToolStarted
from events.turns import CancelRequested, LineSubmitted, SessionIdled
from harness.loader import load_builtins
from harness.prompt import Prompt
from store.blobs import Blobs
from store.home import Home, make_private_folder
from store.log import LogWriter
from store.sessions import Session
from tests.simulation import servers
from tests.simulation.disk import Disk, PowerLost
from tests.simulation.hooks import HookShell, write_hooks
from tests.simulation.model import FILES, SECRET, Model
from tests.simulation.network import connecting
from tests.simulation.runs import draw_terms
from tests.simulation.state import differences

URL = "http://127.0.0.1:1/v1"
"""Never connected to: `Model` takes the place of the network."""
MODELS = (
    "compat/m",
    "ollama/test-model",
    "anthropic/claude-sonnet-4-5",
    "openai/gpt-5",
    "gemini/gemini-2.5-pro",
    "work/m",
)
ENDPOINTS = f"endpoints: {{work: {{base-url: '{URL}', key-command: a-stand-in}}}}\n"
COMMANDS = (
    "/compact", "/compact undo", "/fold", "/clear", "/drop 2", "/context keep", "/context trim",
    "/rewind", "/rewind 1 both", "/rewind 1 summary", "/rewind undo", "/queue later",
    "/permission ask", "/permission full-access", "/instruct code", "/cost", "/queue clear",
    "/plan", "/plan off", "/plan off", "/permission sandbox", "/permission rules remove 1",
    "/status", "/new",
)  # fmt: skip
MOMENTS = (ToolStarted, ToolStarted, ChunkReceived, QuestionAsked, RequestSent, SummaryStarted)
SHARED = "shared.txt"
"""Commands add lines to this file, and so does the person, in an editor."""
PATIENCE_S = 10**6


class Brittle(Notifier):
    """Fails on some events, and on the same ones in a replay."""

    @applies
    def _fail_to_apply(self, _: RetryScheduled):
        if self.seq % 11 == 0:
            raise RuntimeError("planted in apply")

    @decides
    def _fail_to_decide(self, _: RoundStarted):
        if self.seq % 13 == 0:
            raise RuntimeError("planted in decide")
        yield from ()


class World:
    def __init__(self, seed, root, server, stand_ins=()):
        self.rng = rng = random.Random(seed)
        self.seed, self.server = seed, server
        self.home, self.folder = Home(root / "home"), root / "work"
        self.session = Session(self.home.project(self.folder) / "sessions" / "simulated")
        self.disk = Disk(self.session.log, rng, rng.choice([0, 0, 0.01, 0.05]))
        self.model = Model(server, rng, self.disk)
        by_name = {actor.name: actor for actor in (*CAST, Brittle, *stand_ins)}
        self.cast = list(by_name.values())
        self.acknowledged: list[Record] = []
        self.runs = Counter()
        self.unsynced_runs = 0
        self.state_differences = []
        self.stale_prompts = 0
        self.crashes = 0
        self.connections_made = 0
        self.environment = {
            "TROUPE_MODEL": rng.choice(MODELS),
            "TROUPE_BASE_URL": URL,
            "OLLAMA_HOST": URL.removesuffix("/v1"),
            "TROUPE_PERMISSION": rng.choice(["ask", "sandbox", "full-access"]),
            "TROUPE_CONTEXT": rng.choice(["trim", "keep"]),
            "TROUPE_ROUNDS": rng.choice(["2", "200"]),
            **{
                f"TROUPE_{name}": rng.choice(["on", "off"])
                for name in ("REFINE", "AUTOKILL", "AUTO_STALL", "AUTO_ROUNDS")
            },
            **{
                f"TROUPE_{name}": rng.choice(["on", *["off"] * 7])
                for name in ("JUDGES", "HANDSHAKE")
            },
        }
        self.hook_starts = Counter()
        self.has_hooks = seed % 3 == 2
        self.outside_edits = 0
        self.has_server = seed % 5 == 3
        self.has_checkpoints = seed % 5 == 1  # The real git takes most of such a seed's time.
        if self.has_checkpoints:
            self.environment |= {"PATH": os.environ["PATH"], "HOME": str(root / "user")}
        server.window_tokens = rng.choice([4096, 131_072])

    def run(self):
        make_private_folder(self.folder)
        make_private_folder(self.home.root)
        self.home.settings.write_text(ENDPOINTS + servers.SETTINGS * self.has_server)
        for name in FILES:
            filler = "text\n" * self.rng.choice([1, 900])
            (self.folder / name).write_text(f"{filler}API_KEY={SECRET}\nEND\n")
        if self.has_hooks:
            write_hooks(self.home, self.rng)
        with ExitStack() as stack:
            for replacement in self._replacements():
                stack.enter_context(replacement)
            if self.has_server:
                opening = servers.Server(self.rng).open_session
                stack.enter_context(patch("actors.tools.mcp.sdk.client.open_session", opening))
            make_private_folder(self.session.blobs.folder)
            trio.run(self._lives, clock=trio.testing.MockClock(autojump_threshold=0))

    def add_line(self, line):
        with (self.folder / SHARED).open("a") as file:
            file.write(f"{line}\n")

    def _replacements(self):
        rng, put, chat = self.rng, Blobs.put, Prompt._chat

        async def inline(work, *arguments, **options):
            await trio.sleep(rng.random() / 100)
            return work(*arguments)

        async def printed_key(*_):
            await trio.sleep(rng.random())
            return rng.choice(["the-first-key", "the-second-key"])

        def put_or_fail(blobs, data):
            if self.disk.fails():
                raise OSError(28, "No space left on device")
            return put(blobs, data)

        def chat_checked(prompt, model):
            cached, prompt._chat_cache = chat(prompt, model), None
            rebuilt, prompt._chat_cache = chat(prompt, model), cached
            self.stale_prompts += (cached.messages, cached.excerpt.tokens) != (
                rebuilt.messages,
                rebuilt.excerpt.tokens,
            )
            return cached

        return (
            patch.object(Prompt, "_chat", chat_checked),
            patch("trio.to_thread.run_sync", inline),
            patch("trio.from_thread.check_cancelled", lambda: None),
            patch("trio._core._run._ALLOW_DETERMINISTIC_SCHEDULING", True),
            patch("trio._core._run._r", random.Random(self.seed)),
            patch("secrets.token_hex", lambda size: rng.randbytes(size).hex()),
            patch("tests.kit.server_responses._REPLY_NUMBERS", itertools.count(1)),
            patch("actors.llm.access.printed_key", printed_key),
            patch("os.fsync", lambda fd: None),
            patch("actors.stage.WORTH_EVENTS", 20),
            patch("store.log.os", self.disk),
            patch("store.log.sync_to_disk", self.disk.fsync),
            patch("actors.prompter.files.load_builtins", _builtins),
            patch("actors.llm.prices.look_up", _look_up),
            patch("actors.world.http.connections._new_pool", lambda origin: self.model),
            patch("actors.world.sandbox.session.Sandbox", lambda *_: _Sandbox(rng)),
            patch("actors.hooks.launcher.HookShell", lambda *_: HookShell(self)),
            patch.object(Blobs, "put", put_or_fail),
            patch.dict(TOOLS, bash_exec=_Shell(self), edit_file=_Edit(self)),
        )

    async def _lives(self):
        """Each life is a process. All but the last may end in a crash."""
        lives = self.rng.randint(1, 3)
        for life in range(lives, 0, -1):
            try:
                await self._live(may_crash=life > 1)
            except* PowerLost:
                self.crashes += 1
                self.disk.lose_power()

    async def _live(self, *, may_crash):
        is_attended = self.rng.random() < 0.8
        client = Abilities(answers=is_attended, prompts=is_attended)
        launch = Launch() if is_attended else Launch(terms=draw_terms(self.rng))
        host = Host(self.home, self.folder, self.session, self.environment, launch, client)
        with closing(LogWriter(self.session.log)) as log, trio.fail_after(PATIENCE_S):
            # A disk that fails here only keeps troupe from starting.
            fault_rate, self.disk.fault_rate = self.disk.fault_rate, 0
            stage = Stage(self.cast, log, host, lambda: 1e9 + trio.current_time())
            self.disk.fault_rate = fault_rate
            person = _Person(self, stage.bus)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(stage.run)
                nursery.start_soon(person.watch)
                await person.act()
                if may_crash and self.rng.random() < 0.8:
                    await person.wait_for_a_bad_moment()
                    self.disk.loses_power_at_next_sync = True
                    await trio.sleep(self.rng.random() * 3)
                    raise PowerLost
                if self.rng.random() < 0.7:
                    await person.wait_for_idle()
                person.port.post(ExitRequested("asked"))
        self._compare_with_rebuilt(stage.bus.engine)

    def _compare_with_rebuilt(self, live):
        rebuilt = type(live)(self.cast, Views, list)
        for batch in self.session.reader().batches():
            rebuilt.restore(batch)
        for first, second in zip(live.roster.listeners(), rebuilt.roster.listeners(), strict=True):
            self.state_differences += differences(first, second, first.name)


class _Person:
    def __init__(self, world, bus):
        self.world, self.rng, self.bus = world, world.rng, bus
        self.port = bus.open_port("input", (AppendFailed,))
        self.questions = {}
        self.idle_seq = 0
        self.submitted_seq = 1
        self._latest = {}
        self._is_attending = True
        self._news = trio.Event()

    async def watch(self):
        async with trio.open_nursery() as nursery:
            while (item := await self.port.receive()) is not None:
                if isinstance(item, AppendFailed):
                    nursery.start_soon(self._later, self.port.retry_append)
                    continue
                self.world.acknowledged.append(item)
                asked = set(self.questions)
                track_open_questions(self.questions, item.event)
                for question in sorted(self.questions.keys() - asked):
                    nursery.start_soon(self._later, self._answer, self.questions[question])
                if isinstance(item.event, SessionIdled):
                    self.idle_seq = item.seq
                elif isinstance(item.event, SessionClosed):  # A limit does not wait for the person.
                    self.idle_seq = math.inf
                self._latest[type(item.event)] = item.seq
                self._news.set()
            nursery.cancel_scope.cancel()

    async def _later(self, action, *arguments):
        await trio.sleep(self.rng.choice([0, 1, 700]) * self.rng.random())
        action(*arguments)

    def _answer(self, question):
        """Also when it has been withdrawn meanwhile."""
        self.port.post(
            QuestionAnswered(question.question, self.rng.choice(question.choices).key, "3")
        )

    async def wait_for_idle(self):
        while self.idle_seq < self.submitted_seq:
            self._news = trio.Event()
            await self._news.wait()

    async def wait_for_a_bad_moment(self):
        """Left to chance, few actions would fall while a tool runs or a summary is written."""
        moments = *MOMENTS, *[HooksWanted] * 3 * self.world.has_hooks
        kind, after_seq = self.rng.choice(moments), self.port.seq
        while self.idle_seq < self.submitted_seq and self._latest.get(kind, 0) <= after_seq:
            self._news = trio.Event()
            await self._news.wait()

    async def act(self):
        rng = self.rng
        for _ in range(rng.randint(1, 7)):
            if rng.random() < 0.45:
                await self.wait_for_idle()
                self._use_the_editor_and_rewind()
            elif rng.random() < 0.6:
                await self.wait_for_a_bad_moment()
            else:
                await trio.sleep(rng.choice([0, 0.02, 2, 20]) * rng.random())
            roll = rng.random()
            if roll < 0.13:
                self.port.post(CancelRequested())
            elif roll < 0.17:
                self._break_an_actor()
            elif roll < 0.22:
                self._is_attending = not self._is_attending
                self.port.post(AttendanceChanged(self._is_attending))
            else:
                line = f"do {rng.randrange(999)}" + rng.choice(["", "", " with @a.txt"])
                if roll < 0.45:
                    line = rng.choice(
                        [rng.choice(COMMANDS)] * 3 + [f"/model {rng.choice(MODELS)} {URL}"]
                    )
                if self.world.has_server and rng.random() < 0.4:
                    line = rng.choice(servers.LINES)
                self._submit(line)

    def _submit(self, line):
        self.submitted_seq = self.bus.engine.last_seq + 1
        self.port.post(LineSubmitted(line))

    def _use_the_editor_and_rewind(self):
        if self.world.has_checkpoints and self.rng.random() < 0.3:
            self.world.add_line("mine")
            self.world.outside_edits += 1
        if self.world.has_checkpoints and self.rng.random() < 0.4:
            self._submit(self.rng.choice(["/rewind 1 files", "/rewind 2 both"]))

    def _break_an_actor(self):
        """Its task fails at the next event that it takes."""
        port = self.rng.choice([port for port in self.bus._ports if port.name != "input"])

        async def fail_once():
            del port.receive
            await port.receive()
            raise RuntimeError("planted in run")

        port.receive = fail_once


class _Sandbox:
    """Each process finds one or does not, sometimes long after the first call needs to know."""

    proxy_socket = None

    def __init__(self, rng):
        self.rng = rng

    async def probe(self):
        await trio.sleep(self.rng.choice([0.05, 5]) * self.rng.random())
        return SandboxProbed(self.rng.choice(["bubblewrap", "bubblewrap", ""]))

    def close(self):
        pass


class _Shell(BashExec):
    """Commands that take time on the mock clock, and count their runs."""

    def __init__(self, world):
        self.world = world

    async def run(self, arguments, plan, context):
        world = self.world
        world.runs[arguments.command] += 1
        started = b'"tool":"bash_exec","subject":"%b"' % arguments.command.encode()
        world.unsynced_runs += started not in world.disk.durable
        if world.has_checkpoints:
            world.add_line("a command's")
        may_connect = plan.confinement in ("folder", "git")
        with connecting(world, arguments.command, context) if may_connect else nullcontext():
            for _ in range(world.rng.randint(0, 2)):
                await trio.sleep(world.rng.choice([0.1, 2, 2, 1000]) * world.rng.random())
                context.stream(b"output\n" * world.rng.choice([1, 3000]))
        return Output("")


class _Edit(EditFile):
    """The real one, with its runs counted. Each edit writes a number of its own."""

    def __init__(self, world):
        self.world = world

    async def run(self, arguments, plan, context):
        self.world.runs[(arguments.edits or [arguments])[0].new_string] += 1

        async def back_up(path, before, after):
            await context.back_up(path, before, after)
            self.world.unsynced_runs += (
                sha256(after).hexdigest().encode() not in self.world.disk.durable
            )

        return await super().run(arguments, plan, replace(context, back_up=back_up))


_builtins = cache(load_builtins)
_table = cache(look_up)


def _look_up(provider, name, cache_path):
    return _table(provider, name, None)
