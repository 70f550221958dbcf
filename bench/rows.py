"""What is measured, and what troupe must reach."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from statistics import median

from bench import auditing, checkpoints, fixtures, probes, sandbox, scaling, searching
from bench.programs import Player
from bench.report import Row, figure
from events.requests import ChunkReceived

_POLICIES = ("trim", "keep")
_LINEAR_WITHIN = 1.2


@dataclass(frozen=True)
class Bench:
    players: Mapping[str, Player]
    runs: int | None

    @property
    def troupe(self) -> Player:
        return self.players["troupe"]

    def medians(self, probes: Mapping[str, Callable[[], float]], runs: int) -> dict[str, float]:
        """Interleaved, so that a busy moment costs each alike."""
        rounds = [[probe() for probe in probes.values()] for _ in range(self.runs or runs)]
        return dict(zip(probes, map(median, zip(*rounds, strict=True)), strict=True))

    def compare(self, probe: Callable[[Player], float], runs: int) -> dict[str, float]:
        return self.medians({name: partial(probe, p) for name, p in self.players.items()}, runs)


def _against(peer: str, share: float, work: str, figures: Mapping[str, float], unit: str) -> Row:
    cells = {name: figure(value, unit) for name, value in figures.items()}
    target = f"below {peer}" if share == 1 else f"{share} of {peer}"
    if peer not in figures:
        return Row(work, cells, target)
    limit = share * figures[peer]
    return Row(work, cells, f"{target}: {figure(limit, unit)}", figures["troupe"] < limit)


def _alone(work: str, cell: str, target: str = "", is_met: bool | None = None) -> Row:
    return Row(work, {"troupe": cell}, target, is_met)


def launch(bench: Bench) -> Iterator[Row]:
    figures = bench.compare(probes.launch_s, 5)
    yield _against("pi", 0.55, "Launch to a prompt that echoes a key", figures, "s")


def stream(bench: Bench) -> Iterator[Row]:
    figures = bench.compare(partial(probes.stream_cpu_s, size_bytes=200_000), 3)
    yield _against(
        "aichat", 0.5, "CPU to show 200 KB of markdown in 4-character pieces", figures, "s"
    )


def linear(bench: Bench) -> Iterator[Row]:
    sizes = {"20 KB": 20_000, "200 KB": 200_000, "2 MB": 2_000_000}
    runs = {name: partial(probes.stream_cpu_s, bench.troupe, n) for name, n in sizes.items()}
    small, middle, large = bench.medians(runs, 1).values()
    yield _alone(
        f"The same at {', '.join(sizes)}",
        ", ".join(figure(value, "s") for value in (small, middle, large)),
        f"linear: each step at most {10 * _LINEAR_WITHIN:g} times",
        middle <= 10 * _LINEAR_WITHIN * small and large <= 10 * _LINEAR_WITHIN * middle,
    )


def enter(bench: Bench) -> Iterator[Row]:
    runs = {name: partial(probes.enter_ms, player) for name, player in bench.players.items()}
    for policy in _POLICIES:
        long = fixtures.long_session(bench.troupe, policy)
        runs[policy] = partial(probes.enter_ms, long, "--continue")
    figures = bench.medians(runs, 9)
    late = {policy: figures.pop(policy) for policy in _POLICIES}
    yield _against("pi", 1, "Enter to the request's arrival, second turn", figures, "ms")
    pi = {name: value for name, value in figures.items() if name == "pi"}
    for policy, value in late.items():
        row = _against(
            "pi", 1.5, f"The same after 1,000 turns, `{policy}`", pi | {"troupe": value}, "ms"
        )
        yield _alone(row.work, row.cells["troupe"], row.target, row.is_met)


def one_shot(bench: Bench) -> Iterator[Row]:
    yield _against("pi", 0.65, "One-shot, launch to exit", bench.compare(probes.one_shot_s, 5), "s")


def memory(bench: Bench) -> Iterator[Row]:
    figures = bench.compare(probes.idle_mb, 1)
    cells = {name: figure(value, "MB") for name, value in figures.items()}
    yield Row("Idle memory, resident", cells, "48 MB", figures["troupe"] <= 48)


def rounds(bench: Bench) -> Iterator[Row]:
    folder = (fixtures.FOLDER / "repository-10000").resolve()
    checkpoints.prepare_repository(folder, 10_000, bench.troupe.environment())
    with_tools = (name for name in bench.players if name in ("pi", "troupe"))
    players = {name: replace(bench.players[name], folder=folder) for name in with_tools}
    runs = {name: partial(probes.round_ms, player, 50) for name, player in players.items()}
    figures = bench.medians(runs | {"git": partial(probes.git_status_ms, players["troupe"])}, 3)
    limit_ms = 2 * figures.pop("git") + 40
    yield Row(
        "Each of 50 rounds of a trivial command, in a repository of 10,000 files",
        {name: figure(value, "ms") for name, value in figures.items()},
        f"twice `git status` plus 40 ms: {figure(limit_ms, 'ms')}",
        figures["troupe"] <= limit_ms,
    )


def paste(bench: Bench) -> Iterator[Row]:
    (value,) = bench.medians({"": partial(probes.paste_s, bench.troupe)}, 5).values()
    yield _alone("Paste 1 MB, until the next key shows", figure(value, "s"))


def flood(bench: Bench) -> Iterator[Row]:
    rise = figure(probes.flood_mb(bench.troupe), "MB")
    yield _alone("Rise in peak memory while a command prints 1 GB", rise)


def store(bench: Bench) -> Iterator[Row]:
    few, _ = probes.stored_and_sent_bytes(bench.troupe, 40)
    many, sent = probes.stored_and_sent_bytes(bench.troupe, 400)
    sizes = f"{figure(few / 1e6, 'MB')}, {figure(many / 1e6, 'MB')}: {many / few:.1f} times"
    yield _alone(
        "Store under `keep`, 40 and 400 turns", sizes, "at most 12 times", many <= 12 * few
    )
    share = f"{many / sent:.1%} of {figure(sent / 1e6, 'MB')}"
    yield _alone("The same against the bytes sent", share, "at most 10%", many <= sent / 10)


def _against_launch(bench: Bench, runs: Mapping[str, Callable[[], float]]) -> Iterator[Row]:
    figures = bench.medians({"fresh": partial(probes.launch_s, bench.troupe), **runs}, 9)
    limit_s = 2 * figures.pop("fresh")
    target = f"twice a fresh launch: {figure(limit_s, 's')}"
    for work, value in figures.items():
        yield _alone(work, figure(value, "s"), target, value <= limit_s)


def resume(bench: Bench) -> Iterator[Row]:
    longs = {policy: fixtures.long_session(bench.troupe, policy) for policy in _POLICIES}
    runs = {f"Resume 1,000 turns, `{p}`": partial(probes.resume_s, longs[p]) for p in longs}
    return _against_launch(bench, runs)


def listing(bench: Bench) -> Iterator[Row]:
    many = fixtures.many_sessions(bench.troupe)
    return _against_launch(bench, {"List 1,000 sessions": partial(probes.list_s, many)})


def replay(bench: Bench) -> Iterator[Row]:
    kinds = {"streamed": fixtures.streamed_session, "one-chunk": fixtures.one_chunk_session}
    for (kind, fixture), share in zip(kinds.items(), (0.3, 0.1), strict=True):
        (session,) = fixtures.sessions(fixture(bench.troupe))
        chunks = [isinstance(record.event, ChunkReceived) for record in session.reader().records()]
        stages = probes.decode_s, probes.restore_s, probes.check_s
        runs = {probe.__name__: partial(probe, session) for probe in stages}
        decoded, restored, checked = (
            len(chunks) / each for each in bench.medians(runs, 5).values()
        )
        yield _alone(
            f"`replay --check`, {kind} answers ({len(chunks):,} events, {sum(chunks):,} chunks)",
            f"{checked:,.0f} events/s: {checked / decoded:.2f}",
            f"{share} of decoding and hashing ({decoded:,.0f} events/s)",
            checked >= decoded * share,
        )
        cell = f"{restored:,.0f} events/s: {restored / decoded:.2f}"
        yield _alone("Only building the state, as a resume does", cell)


def cell(cpu_ms: float, elapsed_ms: float) -> str:
    return f"{figure(cpu_ms, 'ms')} ({figure(elapsed_ms, 'ms')})"


def confined(bench: Bench) -> Iterator[Row]:
    for count in (1_000, 10_000):
        for deny, added in sandbox.measure(bench.troupe, count, bench.runs or 41).items():
            work = f"The sandbox adds to a command, {count:,} files, {deny}: CPU (elapsed)"
            yield _alone(work, cell(*added), "at most 20 ms", max(added) <= 20)


def checkpoint(bench: Bench) -> Iterator[Row]:
    for count in (10_000, 100_000):
        found = checkpoints.measure(bench.troupe, count, bench.runs or 15)
        limit = checkpoints.Cost(*(2 * each + 20 for each in found.status))
        target = f"twice `git status` plus 20 ms: {cell(*limit)}"
        for work, cost in (
            (f"A checkpoint of {count:,} files, one changed: CPU (elapsed)", found.changed),
            ("The same with none changed", found.unchanged),
        ):
            yield _alone(work, cell(*cost), target, cost.cpu_ms <= limit.cpu_ms)
        first = (figure(each / 1000, "s") for each in found.first)
        yield _alone("The first one, in the background", "{} ({})".format(*first))
        yield _alone(
            f"Disk for the first, of {count * checkpoints.FILE_BYTES // 10**6} MB; for each change",
            f"{figure(found.first_bytes / 1e6, 'MB')}; {found.bytes_per_change / 1000:.1f} KB",
        )


def search(bench: Bench) -> Iterator[Row]:
    tree = searching.big_repository()
    runs = {probe.__name__: partial(probe, tree) for probe in (searching.tool_s, searching.rg_s)}
    tool_s, rg_s = bench.medians(runs, 7).values()
    yield _alone(
        f"`search_local` in {searching.FILE_COUNT:,} files, with a deny list",
        figure(tool_s, "s"),
        f"twice `rg`: {figure(2 * rg_s, 's')}",
        tool_s <= 2 * rg_s,
    )


def audit(bench: Bench) -> Iterator[Row]:
    count, grep = 2000, ("--grep", auditing.NEEDLE)
    homes = {n: auditing.many_sessions(bench.troupe, n) for n in (count // 10, count)}
    works = {
        "The first release's `audit --grep --all`": (auditing.release, grep),
        "`audit --all`": (auditing.from_source, ()),
        "`audit --grep --all`": (auditing.from_source, grep),
    }
    rounds = [
        [auditing.cost(of(homes[count]), count, *flags) for of, flags in works.values()]
        for _ in range(bench.runs or 5)
    ]
    costs = [
        auditing.Cost(*map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)
    ]
    old = costs[0]
    for (work, (of, flags)), cost in zip(works.items(), costs, strict=True):
        few = auditing.cost(of(homes[count // 10]), count // 10, *flags)
        times = f"{figure(cost.cpu_s, 's')} ({figure(cost.elapsed_s, 's')})"
        shares = cost.cpu_s / old.cpu_s, cost.elapsed_s / old.elapsed_s
        label = f"{work}, {count:,} sessions: CPU (elapsed)"
        if cost is old:
            yield _alone(label, times)
        else:
            times += ": {:.2f} ({:.2f})".format(*shares)
            yield _alone(label, times, "a third of the release's", max(shares) <= 1 / 3)
        peaks = f"{few.peak_mb:.1f} MB, {cost.peak_mb:.1f} MB"
        yield _alone(f"Its peak memory at {count // 10:,} and {count:,} sessions", peaks)


ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "launch": launch,
    "stream": stream,
    "linear": linear,
    "enter": enter,
    "one-shot": one_shot,
    "memory": memory,
    "rounds": rounds,
    "paste": paste,
    "flood": flood,
    "store": store,
    "resume": resume,
    "list": listing,
    "replay": replay,
    "search": search,
    "audit": audit,
    "sandbox": confined,
    "checkpoint": checkpoint,
    "scaling": scaling.measure,
}
