import os
import re

import pytest

from actors.tools.base import ToolError
from actors.tools.files import EDITABLE_BYTES
from events.tools import ToolReturned
from tests.actors.tools.bench import Bench
from tests.kit.server import Call, Say


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "work")


async def test_a_guessed_encoding_is_named_and_an_edit_keeps_it(bench):
    text = "name,city\nŁukasz,Warszawa\n"
    path = bench.put("a.csv", text.encode("cp1250"))
    output = await bench.call("read_file", file_path="a.csv")
    assert output.text == f"[a.csv, read as cp1250]\n{text}"
    assert output.summary == "2 lines, read as cp1250"
    await bench.call("edit_file", file_path="a.csv", old_string="Warszawa", new_string="Łódź")
    assert path.read_bytes() == text.replace("Warszawa", "Łódź").encode("cp1250")


async def test_following_the_notes_reads_every_line_once(bench):
    text = "".join(f"line {number} 東京\n" for number in range(3000))
    bench.put("a", text.replace("\n", "\r\n").encode("utf-16"))
    pages, offset = [], 1
    while offset:
        page = (await bench.call("read_file", file_path="a", offset=offset)).text
        assert len(page.encode()) < 14_200
        heading, _, page = page.partition("\n")
        assert heading == "[a, read as utf-16-le]"
        note = re.search(r"\[Lines.*offset=(\d+)\.\]$", page)
        pages.append(page[: note.start()] if note else page)
        offset = note and note[1]
    assert len(pages) > 1 and "".join(pages) == text


async def test_a_huge_file_is_read_past_a_huge_line(bench):
    bench.put("a", b"x" * EDITABLE_BYTES + b"\ntwo\nthree\n")
    assert "Line 1 is cut" in (await bench.call("read_file", file_path="a")).text
    output = await bench.call("read_file", file_path="a", offset=2, limit=1)
    assert output.text == "two\n[Lines 2-2. Read on with offset=3.]"


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("missing", "does not exist"),
        (".", "is a folder"),
        ("fifo", "not a regular file"),
        ("/dev/null", "not a regular file"),
        ("binary", "not a text file"),
        ("loop", "symbolic links"),
        ("short", "past the end: 1 line"),
        ("a\0", "NUL"),
    ],
)
async def test_refusals_name_the_cause(bench, name, problem):
    os.mkfifo(bench.folder / "fifo")
    (bench.folder / "loop").symlink_to("loop")
    bench.put("binary", bytes(range(256)))
    bench.put("short", "one\n")
    with pytest.raises(ToolError, match=problem):
        await bench.call("read_file", file_path=name, offset=2)


async def test_a_link_is_judged_by_its_target_and_cannot_move_after_approval(bench):
    path = bench.put("a", "mine")
    plan = await bench.inspect("read_file", file_path="a")
    path.unlink()
    path.symlink_to(bench.put("../outside", "other"))
    assert plan.inside and not (await bench.inspect("read_file", file_path="a")).inside
    with pytest.raises(ToolError, match="another place"):
        await bench.call("read_file", plan, file_path="a")


async def test_a_page_fits_a_small_window_so_that_no_line_is_lost(user, server):
    server.window_tokens = 8192
    user.write("long.txt", "".join(f"line {number}\n" for number in range(1, 5000)))
    server.script(Say(calls=[Call("read_file", {"file_path": "long.txt"})]))
    async with user.live() as live:
        await live.say("read it")
    [returned] = user.events(ToolReturned)
    *lines, note = user.session.blobs.get_text(returned.content).split("\n")
    assert lines == [f"line {number}" for number in range(1, len(lines) + 1)]
    assert f"offset={len(lines) + 1}" in note
