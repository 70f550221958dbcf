import os
import signal

import pytest

pytest.register_assert_rewrite("tests.kit")

from tests.kit.real_model import small_models_dir  # noqa: E402, F401
from tests.kit.server import ModelServer  # noqa: E402
from tests.kit.user import ROOT, User  # noqa: E402

collect_ignore = ["promises"]  # `make promises` installs the release that they need.


def pytest_configure():
    # A suite started in the background has SIGINT ignored, and so would every child.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ["PYTHONPATH"] = str(ROOT)  # Children run this clone's code.


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def user(tmp_path, server):
    """Every session that the test leaves must verify, replay, and match what the server got."""
    user = User(tmp_path, server)
    yield user
    user.check_sessions()
