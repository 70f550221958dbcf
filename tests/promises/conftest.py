import os
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.kit.server import ModelServer
from tests.kit.user import ROOT, User

RELEASE = Path(os.environ.get("RELEASED_TROUPE", ROOT / ".venv/release/bin/troupe"))


@pytest.fixture
def released():
    assert RELEASE.is_file(), "`make promises` installs the release, and runs these tests"
    return str(RELEASE)


@pytest.fixture
def veteran(user, released):
    """A user of the release, until `upgrade` is called."""
    today, path = user.program, user.env.pop("PYTHONPATH")
    user.program = released
    user.expects_damage = True  # The suite's own check is strict about wording.

    def upgrade():
        user.program, user.env["PYTHONPATH"] = today, path

    user.upgrade = upgrade
    return user


@pytest.fixture
def both(tmp_path, released):
    """A user of the release and one of this checkout, each with a home and a server."""
    with ExitStack() as stack:
        users = []
        for name in ("old", "new"):
            (tmp_path / name).mkdir()
            users.append(User(tmp_path / name, stack.enter_context(ModelServer())))
        old, new = users
        old.program = released
        del old.env["PYTHONPATH"]
        yield old, new
        new.check_sessions()
