"""The chores' command line. A row is printed as soon as its chore is judged."""

import os
import sys
import textwrap
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import BenchError
from bench.chores.chore import Chore, load
from bench.chores.session import Session, open_session
from store.home import Home, make_private_folder

_ROOT = Path(__file__).resolve().parents[2]
# A model that is lost would otherwise go on for 200 rounds.
_SETTINGS = {"TROUPE_ROUNDS": "8", "TROUPE_AUTO_ROUNDS": "off", "TROUPE_REFINE": "off"}
_ROW = "{:<16} {:>5} {:>9} {:>10} {:>7}  {}"


def parse_arguments(chores: Mapping[str, Chore]) -> Namespace:
    parser = ArgumentParser(prog="make chores", description="Score a model on small tasks.")
    add = parser.add_argument
    add("names", nargs="*", metavar="CHORE", help="a chore, or a kind such as edit (default: all)")
    add("--model", default="local/starter", metavar="PROVIDER/NAME", help="default: the starter")
    add("--base-url", metavar="URL", help="override the provider's endpoint")
    add("--permission", default="sandbox", metavar="MODE", help="default: sandbox")
    add("--source", type=Path, default=_ROOT, metavar="FOLDER", help="another checkout of troupe")
    add("--yes", action="store_true", help="agree to a model download")
    add("--verbose", action="store_true", help="print each chore's calls, results and answers")
    arguments = parser.parse_args()
    for name in arguments.names:
        if not any(_is_meant(chore, [name]) for chore in chores):
            parser.error(f"there is no chore {name!r}. The chores are {', '.join(chores)}.")
    if not (arguments.source / "troupe" / "__main__.py").is_file():
        parser.error(f"{arguments.source} is not a checkout of troupe.")
    return arguments


def _is_meant(chore: str, names: list[str]) -> bool:
    return not names or chore in names or chore.partition("-")[0] in names


def _command(arguments: Namespace) -> list[str]:
    command = [sys.executable, "-P", "-m", "troupe", "--new", "--model", arguments.model]
    command += ["--permission", arguments.permission]
    command += ["--base-url", arguments.base_url] if arguments.base_url else []
    return command + ["--yes"] * arguments.yes


def _borrowing_home(root: Path) -> Home:
    """It has the user's models, keys and harness, but none of their settings or sessions."""
    own, home = Home.of(os.environ), Home(make_private_folder(root))
    home.models.symlink_to(make_private_folder(own.models))
    for link, target in ((home.credentials, own.credentials), (home.harness, own.harness)):
        if target.exists():
            link.symlink_to(target)
    return home


def score(session: Session, chores: Mapping[str, Chore], folder: Path, *, verbose: bool) -> None:
    print(_ROW.format("Chore", "Calls", "Tokens in", "Tokens out", "Seconds", "Result"), flush=True)
    passed, rows = 0, []
    for name, chore in chores.items():
        chore.lay_out(folder)
        started = time.monotonic()
        work = session.do(chore.prompts)
        elapsed_s = round(time.monotonic() - started)
        rows.append((work.calls, work.input_tokens, work.output_tokens, elapsed_s))
        fault = work.problem or chore.fault(folder, work.answer, work.calls)
        passed += not fault
        print(_ROW.format(name, *rows[-1], f"FAILED: {fault}" if fault else "ok"), flush=True)
        if verbose:
            print(textwrap.indent("\n".join(work.transcript), "    "), flush=True)
    totals = map(sum, zip(*rows, strict=True))
    print(_ROW.format("All", *totals, f"{passed} of {len(chores)}, by {session.model}"))


def main() -> None:
    every = load()
    arguments = parse_arguments(every)
    chores = {name: chore for name, chore in every.items() if _is_meant(name, arguments.names)}
    with TemporaryDirectory(prefix="chores-") as scratch:
        home, folder = _borrowing_home(Path(scratch, "home")), Path(scratch, "project")
        folder.mkdir()
        places = {"TROUPE_HOME": str(home.root), "PYTHONPATH": str(arguments.source.resolve())}
        environment = {**_SETTINGS, **os.environ, **places}
        print(f"Starting troupe with {arguments.model} ...", file=sys.stderr)
        with open_session(_command(arguments), folder, environment) as session:
            score(session, chores, folder, verbose=arguments.verbose)


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
