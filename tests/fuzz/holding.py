"""What the targets share: an input as a file, and the test of a result that is to be logged."""

from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec


@contextmanager
def file_holding(name, data):
    with TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(data)
        yield path


def loggable(value):
    """Raises for what a log cannot hold, such as half of a surrogate pair."""
    return msgspec.json.encode(value)
