"""The git directory that holds checkpoints. No setting or attribute of the user's applies to it.

It has no refs: the sessions' logs name the trees that are in use. Every method blocks.
"""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import IO

from events.text import one_line
from store.atomic import write_atomically
from store.errors import TroupeError, explain
from store.home import make_private_folder
from store.programs import find_program, search_path

_CONFIG = b"""[core]
repositoryFormatVersion = 0
fileMode = true
symlinks = true
protectNTFS = false
protectHFS = false
sharedRepository = 0600
fsync = loose-object,pack,pack-metadata
fsyncMethod = batch
[pack]
compression = 1
"""
# These win over every .gitattributes, so no filter runs and no byte is converted.
_ATTRIBUTES = b"* -text -eol -filter -ident -working-tree-encoding !diff\n"
_PIECE_BYTES = 1 << 20
OBJECT_LIMIT_BYTES = 100_000_000
"""For a pack from elsewhere. It is far above the largest file or tree of a checkpoint."""
_other_folders: set[Path] = set()


class CheckpointError(TroupeError):
    pass


def write_private(path: Path, data: bytes) -> None:
    """For a file of the store that need not survive a power loss, and so is not synced."""
    with open(path, "wb", opener=partial(os.open, mode=0o600)) as file:
        file.write(data)


def joined(paths: Iterable[str]) -> bytes:
    """Paths as git reads them under `-z`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def one_per_line(oids: Iterable[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in oids).encode()


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


class CheckpointStore:
    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    def of(cls, project: Path) -> "CheckpointStore":
        return cls(project / "checkpoints.git")

    def claim_of(self, session: str) -> Path:
        """The file that names a session's latest scan, which its log may not have yet."""
        return self.path / f"claim-{session}.json"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Creates the directory if need be, and keeps other writers and the clean-up out."""
        fd = os.open(make_private_folder(self.path), os.O_RDONLY)
        try:
            fcntl.flock(fd, fcntl.LOCK_EX)
            if not (self.path / "HEAD").exists():
                for name in ("objects", "refs", "info"):
                    make_private_folder(self.path / name)
                write_atomically(self.path / "config", _CONFIG, mode=0o600)
                write_atomically(self.path / "info/attributes", _ATTRIBUTES, mode=0o600)
                write_atomically(self.path / "HEAD", b"ref: refs/heads/none\n", mode=0o600)
            yield
        finally:
            os.close(fd)

    def start(
        self, *arguments: str, cwd: Path | None = None, **variables: str
    ) -> subprocess.Popen[bytes]:
        """`variables` are git's own, such as `GIT_INDEX_FILE`."""
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(self.path),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
        }
        if not git_program():
            raise CheckpointError("Checkpoints need git, which is not installed.")
        pipe = subprocess.PIPE
        try:
            return subprocess.Popen(
                [git_program(), *arguments],
                cwd=cwd or self.path,
                env=environment | variables,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                start_new_session=True,  # Ctrl+C at the terminal is not meant for it.
            )
        except OSError as error:
            raise CheckpointError(f"git cannot run: {explain(error)}") from None

    def git(
        self, *arguments: str, given: bytes = b"", cwd: Path | None = None, **variables: str
    ) -> bytes:
        return output_of(self.start(*arguments, cwd=cwd, **variables), given)

    def ignored_among(self, paths: Iterable[str], folder: Path, work_tree: Path) -> list[str]:
        """Those of the paths, relative to `folder`, that the work tree's rules ignore."""
        arguments = "check-ignore", "--no-index", "-z", "--stdin"
        git = self.start(*arguments, cwd=folder, GIT_WORK_TREE=str(work_tree))
        # With ./ in front, no name is taken for a pathspec's magic.
        found = split(output_of(git, joined(f"./{path}" for path in paths), success=1))
        return [path.removeprefix("./") for path in found]

    def folders_in(self, tree: str) -> list[str]:
        """At every depth."""
        return split(self.git("ls-tree", "-r", "-d", "-z", "--name-only", tree))

    def has(self, tree: str) -> bool:
        said = self.git("cat-file", "--batch-check", given=f"{tree}\n".encode())
        return said.split()[1:2] == [b"tree"]

    def read(self, oids: Iterable[str]) -> Generator[bytes, None, None]:
        """The content of each object in turn, with only one in memory."""
        with self.start("cat-file", "--batch") as git:
            assert git.stdin and git.stdout
            for oid in oids:
                git.stdin.write(f"{oid}\n".encode())
                git.stdin.flush()
                if len(header := git.stdout.readline().split()) != 3:
                    raise CheckpointError(f"The checkpoints in {self.path} lack object {oid}.")
                yield git.stdout.read(int(header[2]) + 1)[:-1]

    def objects(self) -> dict[str, str]:
        """The kind of every object, by its id."""
        listing = self.git(
            "cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objecttype)"
        )
        words = listing.decode().split()
        return dict(zip(words[::2], words[1::2], strict=True))

    def pack_of(self, trees: Iterable[str]) -> Generator[bytes, None, None]:
        """These trees with all that they hold, as the pieces of one pack."""
        with self.start("pack-objects", "-q", "--revs", "--stdout", "--delta-base-offset") as git:
            assert git.stdin and git.stdout and git.stderr
            with suppress(BrokenPipeError), git.stdin:
                git.stdin.write(one_per_line(trees))
            yield from iter(partial(git.stdout.read, _PIECE_BYTES), b"")
            git.stdin = None  # It is closed, and `communicate` would flush it.
            output_of(git)

    def add_pack(self, pack: IO[bytes]) -> None:
        """Git computes every object's id itself, so a pack cannot replace what the store holds."""
        with self.start("index-pack", "--stdin", GIT_ALLOC_LIMIT=str(OBJECT_LIMIT_BYTES)) as git:
            assert git.stdin
            with suppress(BrokenPipeError):  # Git has given up, and says why.
                shutil.copyfileobj(pack, git.stdin)
            output_of(git)

    def pack_loose_objects(self, *, at_least: int) -> None:
        """Successive versions of a file or a tree take far less room in a pack."""
        loose = [path.parent.name + path.name for path in self.path.glob("objects/??/[0-9a-f]*")]
        if len(loose) >= at_least:
            self.git("pack-objects", "-q", "objects/pack/pack", given=one_per_line(loose))
            self.git("prune-packed", "-q")


@contextmanager
def scratch_store(*sources: CheckpointStore) -> Iterator[CheckpointStore]:
    """A temporary store that also reads the objects of `sources`, and never writes to them."""
    with tempfile.TemporaryDirectory(prefix="troupe-") as folder:
        store = CheckpointStore(Path(folder))
        with store.locked():
            # Through links, since the list of alternates cannot hold every path as it is.
            for number, source in enumerate(sources):
                (store.path / f"source-{number}").symlink_to(source.path.absolute() / "objects")
            links = "".join(f"../source-{number}\n" for number in range(len(sources)))
            (make_private_folder(store.path / "objects/info") / "alternates").write_text(links)
        yield store


def also_work_in(folder: Path) -> None:
    """For a session in another folder than the process's own. git is never taken from there."""
    _other_folders.add(folder)
    git_program.cache_clear()


@cache
def git_program() -> str:
    environment = {"PATH": os.pathsep.join(os.get_exec_path())}
    for folder in tuple(_other_folders):
        environment["PATH"] = os.pathsep.join(search_path(folder, environment))
    return find_program("git", Path.cwd(), environment)


def output_of(git: subprocess.Popen[bytes], given: bytes = b"", *, success: int = 0) -> bytes:
    """Waits for git. Any exit status above `success` is a failure."""
    output, errors = git.communicate(given)
    if not 0 <= git.returncode <= success:
        raise CheckpointError(f"git failed: {one_line(errors.decode(errors='replace'), 300)}")
    return output
