"""The parts of a home folder that builds need. Every function here blocks."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from events.regex import regex
from store.programs import is_beyond_commands, search_path

_VERSION_MANAGERS = """
    .asdf .bun/bin .cargo/bin .deno/bin .elan .fnm .ghcup .goenv .gvm .jenv .linuxbrew
    .local/share/fnm .local/share/mise .local/share/uv/python .local/share/uv/tools .nodenv .nvm
    .opam .pyenv .rbenv .rubies .rustup .rvm .sdkman .swiftly .tool-versions .volta
"""
_VARIABLES = "GOROOT JAVA_HOME NVM_DIR PYENV_ROOT RUSTUP_HOME VIRTUAL_ENV"
_CACHES = """
    .bun/install/cache .cache/go-build .cache/ms-playwright .cache/node/corepack .cache/pip
    .cache/pre-commit .cache/uv .cache/yarn .cargo/git .cargo/registry .gradle/caches
    .gradle/wrapper .local/share/pnpm/store .m2/repository .npm/_cacache .nuget/packages go/pkg/mod
"""
_CARGO_SETTINGS = ".cargo/config.toml"
_CREDENTIAL = regex(rb"token|password|secret|://[^/\s]*@", re.IGNORECASE)
_BESIDE_PROGRAMS = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
_PYTHON = regex(r"(python|pypy)[\d.]*t?")


def caches(home: Path) -> list[Path]:
    return [home / name for name in _CACHES.split() if (home / name).is_dir()]


def toolchains(homes: list[Path], folder: Path, environment: Mapping[str, str]) -> set[Path]:
    found = {home / name for home in homes for name in _VERSION_MANAGERS.split()}
    for home in homes:
        # It may name a mirror, without which cargo does not find what it has cached.
        with suppress(OSError):
            if not _CREDENTIAL.search((home / _CARGO_SETTINGS).read_bytes()):
                found.add(home / _CARGO_SETTINGS)
    named = [environment.get(name, "") for name in _VARIABLES.split()]
    found.update(Path(name) for name in named if is_beyond_commands(name, folder))
    for entry in search_path(folder, environment):
        found.update(_installation(Path(entry), homes))
        with suppress(OSError), os.scandir(entry) as programs:
            for program in programs:
                if program.is_symlink():
                    found.update(_program(Path(os.path.realpath(program)), homes))
    return {path for path in found if os.path.exists(path)}  # noqa: PTH110


def virtualenvs(folder: Path, homes: list[Path]) -> Iterator[Path]:
    """A command can rewrite these links, so they are followed only to a Python installation."""
    with suppress(OSError):
        for settings in folder.glob("*/pyvenv.cfg"):
            yield from _installation(settings.parent.resolve() / "bin", homes)
            yield from _python_of(settings.parent, homes)


def _python_of(virtualenv: Path, homes: list[Path]) -> Iterator[Path]:
    python = Path(os.path.realpath(virtualenv / "bin/python"))
    is_python = _PYTHON.fullmatch(python.name) and python.parent.name == "bin"
    if is_python and any(python.parent.parent.glob("lib/*/os.py")):
        yield from _installation(python.parent, homes)


def _program(program: Path, homes: list[Path]) -> Iterator[Path]:
    if not any(map(program.is_relative_to, homes)) or not os.access(program, os.X_OK):
        return
    if modules := [folder for folder in program.parents if folder.name == "node_modules"]:
        yield modules[-1]
    elif program.parent.name == "bin":
        yield from _installation(program.parent, homes)
        yield from _python_of(program.parent.parent, homes)
    elif program.is_file():
        yield program


def _installation(programs: Path, homes: list[Path]) -> Iterator[Path]:
    """A folder of programs and its libraries, but not whatever else lies beside it."""
    yield programs
    prefix = programs.parent
    if programs.name not in ("bin", "sbin") or prefix in homes:
        return
    yield from (prefix / name for name in _BESIDE_PROGRAMS)
    # In ~/.local these hold every application's data, keyrings included.
    if prefix.name != ".local" and os.path.isdir(prefix / "lib"):  # noqa: PTH112
        yield from (prefix / name for name in ("share", "ssl", "conf"))
    if os.path.isfile(prefix / "VERSION") and os.path.isdir(prefix / "pkg/tool"):  # noqa: PTH112, PTH113
        yield prefix  # Go keeps its library as source.
