"""Each gate of the second release has a session that replays only while the gate is on."""

import sys
from hashlib import sha256
from pathlib import Path

import pytest

from events import logic
from replay.check import check
from store.bundle import Bundle
from store.sessions import BundledSession

BUNDLES = Path(__file__).with_name("corpus") / "2" / "gates"
PIN = "6f9748a45af1b816093dc280b8e70135420882b7eb723bb4364f2b86858fbdcb"
GATES = [name for name, number in vars(logic).items() if number == 2 and name != "LOGIC"]
WORDING = {"CHAT_SUMMARY_LABEL"}
"""These gates change no effect, so only the strict check can tell that they are off."""


def test_the_bundles_are_never_recorded_again():
    digests = b"".join(sha256(path.read_bytes()).digest() for path in sorted(BUNDLES.iterdir()))
    assert sha256(digests).hexdigest() == PIN


@pytest.mark.parametrize("gate", GATES)
def test_a_session_fails_the_check_once_its_gate_is_turned_off(gate, monkeypatch):
    path = BUNDLES / f"{gate.lower().replace('_', '-')}.troupe"
    session = BundledSession(path, Bundle(path))
    assert check(session).divergence is None
    before = check(session, strict=True).divergence
    for module in list(sys.modules.values()):  # Each importer has its own copy of the number.
        if gate in getattr(module, "__dict__", ()):
            monkeypatch.setattr(module, gate, logic.LOGIC + 1)
    after = check(session, strict=gate in WORDING).divergence
    assert after and after != before
