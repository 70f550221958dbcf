"""What troupe and a child process say to each other, a JSON line each.

The child reads one job and reports until it is done. A job travels on standard input because
any user of the machine can read a command line.
"""

import msgspec

from actors.llm.local.names import HubName


class _Line(msgspec.Struct, frozen=True, tag=True):
    pass


class Download(_Line, frozen=True):
    """The files to download for a name, with their sizes in bytes."""

    name: HubName
    files: dict[str, int]
    convert: bool

    @property
    def size_bytes(self) -> int:
        return sum(self.files.values())

    @property
    def results(self) -> list[str]:
        return [self.name.converted_file] if self.convert else list(self.files)


class LookUp(_Line, frozen=True):
    name: HubName


class Fetch(_Line, frozen=True):
    plan: Download
    staging_dir: str


class Serve(_Line, frozen=True):
    path: str
    window_tokens: int
    small: bool
    chat_template: str
    api_key: str


class Advanced(_Line, frozen=True):
    label: str
    done_bytes: int
    total_bytes: int


class Fetched(_Line, frozen=True):
    pass


class Listening(_Line, frozen=True):
    address: str


class Failed(_Line, frozen=True):
    reason: str


Job = LookUp | Fetch | Serve
Report = Download | Advanced | Fetched | Listening | Failed
