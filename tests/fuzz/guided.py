"""Runs the fuzz targets under atheris, one at a time. Inputs, logs and faults stay in `.fuzz`."""

import argparse
import multiprocessing
import os
import re
import sys
from pathlib import Path

import atheris

_PACKAGES = ["actors", "events", "harness", "replay", "store", "troupe"]

with atheris.instrument_imports(include=_PACKAGES):
    from tests.fuzz.targets import TARGETS

FOLDER = Path(".fuzz")
_LIMITS = ["-timeout=10", "-rss_limit_mb=1500", "-max_len=4096"]


def fuzz(name, seconds, log):
    os.dup2(log.fileno(), 1)
    os.dup2(log.fileno(), 2)
    corpus = FOLDER / name
    for number, seed in enumerate(TARGETS[name].seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", f"-artifact_prefix={corpus}-", "-print_final_stats=1"]
    atheris.Setup([name, str(corpus), *flags, *_LIMITS], TARGETS[name].run)
    atheris.Fuzz()


def survives(name, seconds):
    """libFuzzer ends its process, so each target gets a fork of this instrumented one."""
    (FOLDER / name).mkdir(parents=True, exist_ok=True)
    path = FOLDER / f"{name}.log"
    with path.open("wb") as log:
        child = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, seconds, log))
        child.start()
        child.join()
    counted = re.search(rb"number_of_executed_units: (\d+)", path.read_bytes())
    outcome = f"FAULT, see {path}" if child.exitcode else "no fault"
    print(f"{name}: {int(counted[1]) if counted else 0:,} runs, {outcome}", flush=True)
    return child.exitcode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the targets; all by default")
    parser.add_argument("--seconds", type=int, default=15, help="for each target")
    arguments = parser.parse_args()
    if not set(arguments.names) <= set(TARGETS):
        parser.error(f"the targets are {', '.join(TARGETS)}")
    return sum(not survives(name, arguments.seconds) for name in arguments.names or TARGETS)


if __name__ == "__main__":
    sys.exit(main())
