"""The benchmark's command line. The table goes to stdout, a row as soon as it is measured."""

import os
import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import CACHE, BenchError, fixtures, probes, report
from bench.programs import PROGRAMS, Player
from bench.rows import ROWS, Bench
from bench.server import serve


def parse_arguments() -> Namespace:
    parser = ArgumentParser(prog="make bench", description="Measure troupe beside its peers.")
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    add("--only", nargs="+", choices=PROGRAMS, default=PROGRAMS, help="troupe is always measured")
    add("--runs", type=int, metavar="N", help="runs for each median (default: 1 to 9, by row)")
    add("--fresh", action="store_true", help="make the long sessions again")
    arguments = parser.parse_args()
    if unknown := [row for row in arguments.rows if row not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}. The rows are {', '.join(ROWS)}.")
    if arguments.runs is not None and arguments.runs < 1:
        parser.error("--runs must be at least 1.")
    return arguments


def measure(bench: Bench, rows: list[str]) -> bool:
    """A row that fails does not keep the others from being measured."""
    names, load, started = list(bench.players), os.getloadavg()[0], time.monotonic()
    for player in bench.players.values():  # A first launch fills caches and makes databases.
        probes.one_shot_s(player)
        probes.launch_s(player)
    print(report.header(names), flush=True)
    is_whole = True
    for name in rows:
        try:
            for row in ROWS[name](bench):
                print(report.line(row, names), flush=True)
        except BenchError as error:
            print(f"The row {name} failed. {error}", file=sys.stderr)
            is_whole = False
    print(f"\n{report.conditions(names, load, time.monotonic() - started)}")
    return is_whole


def main() -> int:
    arguments = parse_arguments()
    if arguments.fresh:
        shutil.rmtree(fixtures.FOLDER, ignore_errors=True)
    folder = CACHE / "project"  # Always the same, as a session belongs to its folder.
    folder.mkdir(parents=True, exist_ok=True)
    # In a repository, the sandbox and checkpoints are on by default.
    subprocess.run(["git", "init", "--quiet", folder], check=True)
    chosen = {name: each for name, each in PROGRAMS.items() if name in {*arguments.only, "troupe"}}
    # The homes are on the cache's disk: the system's temporary folder may be memory, with no sync.
    with serve() as server, TemporaryDirectory(prefix="homes-", dir=CACHE) as homes:
        players = {
            name: Player(program, program.install(), server, Path(homes, name), folder.resolve())
            for name, program in chosen.items()
        }
        return 0 if measure(Bench(players, arguments.runs), arguments.rows or list(ROWS)) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
