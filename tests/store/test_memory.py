import subprocess
import sys

import pytest

from store.errors import TroupeError
from store.memory.folder import Memory, paste_id


@pytest.fixture
def memory(tmp_path):
    return Memory(tmp_path)


def crash_before_the_note(tmp_path, note, old_text):
    """Leaves things as they are just after a change was appended."""
    log = tmp_path / "memory.jsonl"
    *earlier, last = log.read_bytes().splitlines(keepends=True)
    assert b"note_settled" in last
    log.write_bytes(b"".join(earlier))
    (tmp_path / "memory" / note).write_text(old_text)


def test_reading_an_empty_memory_creates_nothing(memory, tmp_path):
    assert (memory.keys(), memory.get_text("a"), memory.delete("a")) == ([], None, False)
    assert not list(tmp_path.iterdir())


def test_a_paste_is_kept_whole_and_outside_the_log(memory, tmp_path):
    text = "línea\n" * 200_000
    assert memory.save_paste(text) == memory.save_paste(text) == paste_id(text)
    assert Memory(tmp_path).get_text(paste_id(text)) == text
    assert (tmp_path / "memory.jsonl").stat().st_size < 2000


def test_any_key_gets_a_note_of_its_own(memory, tmp_path):
    keys = ["a", "A", "../a", "a/b", ".", "日本", "x" * 200, "paste-0123abcd", "a b", "a-b"]
    for key in keys:
        memory.save(key, f"of {key}")
    notes = {path.read_text() for path in (tmp_path / "memory").iterdir()}
    assert notes == {f"of {key}" for key in keys}
    assert Memory(tmp_path).keys() == keys[::-1]


@pytest.mark.parametrize("key", [" ", "x" * 201, "paste:0123abcd"])
def test_a_bad_key_is_refused(memory, key):
    with pytest.raises(TroupeError, match="key"):
        memory.save(key, "text")


def test_search_ranks_by_the_words_found(memory):
    memory.save("both", "Run the TESTS with make")
    memory.save("one", "make tea")
    memory.save("none", "other")
    assert [match.key for match in memory.search("make tests", 5)] == ["both", "one"]


def test_notes_edited_and_added_by_hand_are_logged_and_rebuilt(memory, tmp_path):
    memory.save("a", "old")
    notes = tmp_path / "memory"
    (notes / "a.md").write_text("new")
    (notes / "My Plan.md").write_bytes("café\r\n".encode("utf-16"))
    assert (memory.get_text("a"), memory.get_text("My Plan")) == ("new", "café\n")
    for note in notes.iterdir():
        note.unlink()
    assert len(Memory(tmp_path).keys()) == 2
    assert [(notes / name).read_text() for name in ("a.md", "My Plan.md")] == ["new", "café\n"]


def test_a_save_logs_the_hand_edit_that_it_replaces(memory, tmp_path):
    memory.save("a", "first")
    (tmp_path / "memory/a.md").write_text("by hand")
    memory.save("a", "third")
    assert "by hand" in (tmp_path / "memory.jsonl").read_text()
    assert (tmp_path / "memory/a.md").read_text() == "third"


@pytest.mark.parametrize(("on_disk", "kept"), [("old", "new"), ("mine", "mine")])
def test_after_a_crash_a_stale_note_is_told_from_an_edited_one(memory, tmp_path, on_disk, kept):
    memory.save("a", "old")
    memory.save("a", "new")
    crash_before_the_note(tmp_path, "a.md", on_disk)
    assert Memory(tmp_path).get_text("a") == (tmp_path / "memory/a.md").read_text() == kept


def test_a_crash_does_not_bring_a_deleted_entry_back(memory, tmp_path):
    memory.save("a", "old")
    memory.delete("a")
    crash_before_the_note(tmp_path, "a.md", "old")
    assert Memory(tmp_path).keys() == list((tmp_path / "memory").iterdir()) == []


def test_a_torn_tail_is_set_aside(memory, tmp_path):
    memory.save("a", "1")
    with (tmp_path / "memory.jsonl").open("ab") as log:
        log.write(b'{"seq":4,')
    memory.save("b", "2")
    assert Memory(tmp_path).keys() == ["b", "a"]
    assert [path.read_bytes() for path in tmp_path.glob("torn-*")] == [b'{"seq":4,']


def test_a_damaged_log_says_how_to_recover(memory, tmp_path):
    memory.save("a", "one")
    paste = memory.save_paste("two")
    log = tmp_path / "memory.jsonl"
    log.write_text(log.read_text().replace("one", "uno"))
    with pytest.raises(TroupeError, match="Move the file away"):
        Memory(tmp_path).keys()
    log.unlink()
    assert (memory.get_text("a"), memory.get_text(paste)) == ("one", "two")


def test_a_note_that_is_not_text_is_reported_and_kept(memory, tmp_path):
    memory.save("a", "one")
    (tmp_path / "memory/a.md").write_bytes(bytes(range(32)))
    memory.save("a", "two")
    assert "a.md was skipped" in memory.problems()[0]
    assert (tmp_path / "memory/a.md").read_bytes() == bytes(range(32))


def test_eight_processes_write_at_once(memory, tmp_path):
    script = (
        "import pathlib, sys; from store.memory.folder import Memory\n"
        "memory = Memory(pathlib.Path(sys.argv[1])); print(flush=True); sys.stdin.read()\n"
        "for n in range(10): memory.save(f'{sys.argv[2]}-{n}', 'x'); memory.save('all', str(n))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [
        subprocess.Popen([sys.executable, "-c", script, tmp_path, str(n)], **pipes)
        for n in range(8)
    ]
    for writer in writers:
        with writer.stdout:
            writer.stdout.readline()
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(60) for writer in writers] == [0] * 8
    assert len(memory.keys()) == len(list((tmp_path / "memory").iterdir())) == 81
    assert "hand edit" not in (tmp_path / "memory.jsonl").read_text()
