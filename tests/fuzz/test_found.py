"""Inputs that once broke a property."""

import pytest

from events.model import Prices
from events.requests import Usage
from events.units import format_bytes, format_count
from replay.audit.matching import Needle
from replay.audit.verify import verify
from replay.check import check
from store.log import LogDamaged
from store.readable.audit import Audit
from store.sessions import Session
from tests.fuzz import configured, modelled, stored, typed


def test_a_linux_console_function_key_may_be_split():
    assert typed.keys(b"\x1b[[Ax")


@pytest.mark.parametrize(
    "text",
    [
        b"a: !!bool x",
        b"a: !!timestamp x",
        b"a: !!int ''",
        b"--- !!set\na:",
        b"a: 1%b.0" % (b":1" * 300),
    ],
    ids=["bool", "timestamp", "int", "set", "sexagesimal"],
)
def test_a_yaml_value_that_does_not_fit_its_type_is_refused(text):
    assert not typed.yaml(text)


@pytest.mark.parametrize(
    "text", [b"/a\0b", b"{a,b}" * 1500, b"key[[:digit:]]"], ids=["nul", "braces", "class"]
)
def test_a_deny_pattern_that_cannot_be_matched_is_refused(text):
    assert not configured.deny(text)


def test_a_server_s_name_may_hold_half_a_character():
    assert configured.mcp_json(b"{servers: {'\\ud83d': {command: 'x'}}}")


def test_a_number_of_thousands_of_digits_breaks_no_parser():
    assert not configured.hooks(b"hooks: 0x" + b"f" * 4000)
    assert not modelled.text_calls(b"read_file(a=1%b+1j)" % (b"0" * 400))
    assert Needle("a<b").is_in(f"&#{'9' * 5000}; a&lt;b")


def test_a_bundle_that_lost_its_first_byte_is_refused():
    assert not stored.bundle(stored.BUNDLE[1:])


def test_a_count_that_no_float_holds_is_still_shown_and_priced():
    assert format_count(10**400).endswith("M") and format_bytes(10**400).endswith("GB")
    assert Usage(10**400).cost_usd(Prices(input=1, output=1)) > 0


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"runs": [[0, 10**10]]}, "lists pieces"),
        ({"runs": [[-(10**10), 1]]}, "lists pieces"),
        ({"runs": [[0, 2]] * 500_001}, "limit of 1,000,000 pieces"),
        ({"base": 99}, "builds on a request"),
        ({"request": 99}, "never prepared"),
    ],
)
def test_a_forged_request_is_named_as_damage(tmp_path, fields, told):
    events = stored.recorded_events()
    next(event for event in events if event["type"] == "request_prepared").update(fields)
    session = Session(tmp_path)
    session.log.write_bytes(stored.chained(events))
    session.blobs.folder.symlink_to(stored.RECORDING.blobs.folder)
    for read in (verify, Audit.of):
        with pytest.raises(LogDamaged, match=told):
            read(session)
    assert check(session).divergence
