"""`search_local` against plain `rg`, in a repository that is kept in the cache."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import trio

from actors.tools.base import ToolContext
from actors.tools.search_local import SearchArguments, SearchLocal
from bench import BenchError, fixtures
from store.config.deny import DenyList
from store.config.secrets import Secrets

FILE_COUNT = 100_000
_FILES_IN_FOLDER = 50
_NEEDLE, _NEEDLE_EVERY = "needle_in_the_stack", 5000
_SOURCE = "".join(f"def function_{n}(value):\n    return value + {n}\n\n" for n in range(25))
_DENIED = (".env", "*.pem", "secrets/")


def big_repository() -> Path:
    tree = fixtures.FOLDER / "repository"
    if not (tree / ".git/index").exists():
        print("Making the fixture repository ...", file=sys.stderr)
        for number in range(FILE_COUNT):
            place = number // _FILES_IN_FOLDER
            folder = tree / f"package{place // 40}/module{place}"
            if not number % _FILES_IN_FOLDER:
                folder.mkdir(parents=True, exist_ok=True)
            needle = f"{_NEEDLE}()\n" * (not number % _NEEDLE_EVERY)
            (folder / f"file{number}.py").write_text(_SOURCE + needle)
        (tree / ".gitignore").write_text("build/\n*.pyc\n")
        (tree / "key.pem").write_text(_NEEDLE)
        for command in (["init", "-q"], ["add", "."]):
            subprocess.run(["git", *command], cwd=tree, check=True)
    return tree.resolve()


def tool_s(tree: Path) -> float:
    """In process, from the call's inspection to its result."""
    known: dict[str, Any] = {
        "folder": tree,
        "environment": os.environ,
        "secrets": Secrets({}, detects=True, folder=tree),
        "deny_list": DenyList(_DENIED, tree, ""),
        "limit_bytes": 16_000,
        "troupe_home": (),
    }
    context = ToolContext(**dict.fromkeys(ToolContext.__struct_fields__) | known)  # type: ignore[arg-type]

    async def call() -> str:
        tool, arguments = SearchLocal(), SearchArguments(_NEEDLE)
        return (await tool.run(arguments, await tool.inspect(arguments, context), context)).text

    started = time.perf_counter()
    text = trio.run(call)
    if text.count(_NEEDLE) != FILE_COUNT // _NEEDLE_EVERY or "key.pem" in text:
        raise BenchError(f"The search found the wrong lines:\n{text[-2000:]}")
    return time.perf_counter() - started


def rg_s(tree: Path) -> float:
    if not (program := shutil.which("rg")):
        raise BenchError("ripgrep is not installed.")
    started = time.perf_counter()
    command = [program, "--no-config", "--smart-case", "-n", _NEEDLE, "."]
    subprocess.run(command, cwd=tree, capture_output=True, check=True)
    return time.perf_counter() - started
