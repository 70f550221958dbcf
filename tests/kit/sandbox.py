"""Whether this machine can run the tests that need a sandbox."""

import os
import shutil
import subprocess
import sys

import pytest


def _why_not():
    """Asked of bubblewrap itself, so that a fault in troupe's probe fails the tests."""
    if sys.platform != "linux" or not shutil.which("bwrap"):
        return "bubblewrap is not installed"
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    done = subprocess.run(trial, capture_output=True, text=True)
    return f"bubblewrap cannot run here: {done.stderr.strip()}" if done.returncode else ""


_REASON = "" if os.environ.get("CI") else _why_not()
needs_sandbox = pytest.mark.skipif(bool(_REASON), reason=_REASON)
