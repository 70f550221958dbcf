"""Saved sessions as files: their names, and what is refused."""

import json

import msgspec
import pytest

from store.saved import SavedError, find_saved, name_of, read_saved, write_saved
from store.saved_format import Saved


def message(role, *parts):
    return {"role": role, "parts": [{"source": "typed", **part} for part in parts]}


TEXT = {"part": "text", "text": "café"}
ASK, ANSWER = message("user", TEXT), message("assistant", TEXT)
CALL = message("assistant", {"part": "call", "id": "a", "tool": "t", "arguments": "{}"})
RESULT = message("user", {"part": "result", "id": "a", "tool": "t", "text": ""})


def document(*messages, **changes):
    return {
        "format": "troupe-session",
        "version": 1,
        "name": "x",
        "session": "0123456789",
        "settings": {"mode": "ask", "effort": "max", "template": "", "model": ""},
        "turns": [{"outcome": "answered", "messages": messages or [ASK, CALL, RESULT, ANSWER]}],
    } | changes


def saved(name):
    return msgspec.convert(document(name=name), Saved)


def test_any_name_gets_a_file_of_its_own_in_the_folder(tmp_path):
    names = ["a", "A", "a.json", "a/b", "a%2Fb", "../up", "/abs", ".", "..", "%2E", "a\\b", "a\0b"]
    names += ["日本語 🙂", "é" * 5000, "é" * 5001]
    paths = [write_saved(tmp_path, saved(name)) for name in names]
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "sessions", *sorted(paths)]
    for name, path in zip(names, paths, strict=True):
        assert find_saved(tmp_path, name) == path
        assert name_of(path, read_saved(path)) == name
        assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("link", ["sessions", "sessions/x.json"])
def test_a_link_is_not_written_through(tmp_path, link):
    (tmp_path / "outside").mkdir()
    outside = write_saved(tmp_path / "outside", saved("x"))
    before = outside.stat().st_ino
    path = tmp_path / "project" / link
    path.parent.mkdir(parents=True)
    path.symlink_to(tmp_path / "outside" / link)
    with pytest.raises(SavedError):
        write_saved(tmp_path / "project", saved("x"))
    assert outside.stat().st_ino == before and path.is_symlink()


@pytest.mark.parametrize("content", [b'{"mine": 1}', b"[]", b"", b"\xff\x00\x01"])
def test_only_a_saved_session_is_overwritten(tmp_path, content):
    path = write_saved(tmp_path, saved("x"))
    assert write_saved(tmp_path, saved("x")) == path
    path.write_bytes(content)
    with pytest.raises(SavedError, match="not a saved session"):
        write_saved(tmp_path, saved("x"))
    assert path.read_bytes() == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_in_each_unicode_encoding(tmp_path, encoding):
    (tmp_path / "x").write_text(json.dumps(document(), ensure_ascii=False), encoding)
    assert read_saved(tmp_path / "x") == saved("x")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (document(version=2, turns="another shape"), "newer troupe"),
        (document(format="other"), "not a saved session"),
        (document(ANSWER), "does not begin with the user"),
        (document(ASK, CALL), "has no result"),
        (document(ASK, CALL, ASK), "do not match"),
        (document(ASK, RESULT), "do not match"),
        (document(ASK, CALL, RESULT, CALL, RESULT), "a second time"),
        (document(CALL | {"role": "user"}), "only the other side"),
        (document(message("system", TEXT)), "system"),
        (document(message("user", TEXT | {"blob": "0" * 64})), "blob"),
        (document(session="../x"), "session"),
        (document(settings=document()["settings"] | {"base-url": "x"}), "base-url"),
        (b'{"turns": [], "turns": []}', "twice"),
        (b'{\n"name": ', "line 2"),
        (b'{"name": "caf\xe9"}', "UTF-8"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="nested"),
    ],
)
def test_a_flawed_file_is_refused_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "x"
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(SavedError) as refused:
        read_saved(path)
    assert cause in str(refused.value).removeprefix(str(path))
