import os
import subprocess

import pytest

from actors.tools.base import ToolError
from tests.actors.tools.bench import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "work")


EDIT = {"file_path": "a", "old_string": "two", "new_string": "2"}


async def test_a_new_file_gets_its_folders_and_can_be_written_again(bench):
    await bench.call("write_file", file_path="x/y/a", content="one\r\n")
    await bench.call("write_file", file_path="x/y/a", content="two\n")
    path = bench.folder / "x/y/a"
    assert bench.backups == [(path, None, b"one\r\n"), (path, b"one\r\n", b"two\r\n")]
    assert path.read_bytes() == b"two\r\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
async def test_an_edit_keeps_every_other_byte(bench, encoding):
    path = bench.put("a", "café\r\none\ntwo\r\nend\r\nlast".encode(encoding))
    await bench.call("edit_file", file_path="a", old_string="one\ntwo", new_string="1\n2\n3")
    assert path.read_bytes() == "café\r\n1\n2\r\n3\r\nend\r\nlast".encode(encoding)


@pytest.mark.parametrize("hard_link", [False, True])
async def test_an_edit_keeps_the_files_properties(bench, hard_link):
    path = bench.put("real", "one two")
    (bench.folder / "a").symlink_to("real")
    if os.geteuid() == 0:
        os.chown(path, 1234, 1234)
    path.chmod(0o751)
    if hard_link:
        os.link(path, bench.folder / "twin")
    before = path.stat()
    await bench.call("edit_file", **EDIT)
    after = path.stat()
    assert {file.read_text() for file in bench.folder.iterdir()} == {"one 2"}
    assert (bench.folder / "a").is_symlink()
    assert (after.st_mode, *after[3:6]) == (before.st_mode, *before[3:6])


async def test_an_edit_keeps_extended_attributes(bench):
    path = bench.put("a", "two")
    try:
        os.setxattr(path, "user.tag", b"red")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    await bench.call("edit_file", **EDIT)
    assert os.getxattr(path, "user.tag") == b"red"


@pytest.mark.parametrize("moment", ["while asking", "while backing up"])
async def test_a_change_by_hand_is_never_overwritten(bench, moment):
    text = "two\n" + "filler\n" * 10
    path, plan = bench.put("a", text), None
    if moment == "while asking":
        plan = await bench.inspect("edit_file", **EDIT)
    bench.during_backup = lambda: path.write_text(text + "mine")
    if moment != "while backing up":
        bench.during_backup()
    with pytest.raises(ToolError, match="Read it again"):
        await bench.call("edit_file", plan, **EDIT)
    assert path.read_text() == text + "mine"


async def test_only_a_read_file_can_be_replaced(bench):
    path = bench.put("a", "two")
    await bench.call("edit_file", **EDIT)
    with pytest.raises(ToolError, match="Read it before"):
        await bench.call("write_file", file_path="a", content="new")
    await bench.call("read_file", file_path="a")
    await bench.call("write_file", file_path="a", content="new")
    assert path.read_text() == "new"


async def test_after_a_change_a_unique_match_is_enough_but_a_whole_write_is_not(bench):
    path = bench.put("a", "one two")
    await bench.call("read_file", file_path="a")
    path.write_text("1 two")
    assert "had changed since" in (await bench.call("edit_file", **EDIT)).text
    with pytest.raises(ToolError, match="Read it again"):
        await bench.call("write_file", file_path="a", content="new")
    assert path.read_text() == "1 2"


async def test_a_file_is_replaced_only_once_all_its_pages_were_read(bench):
    async def refused(offset):
        with pytest.raises(ToolError, match=f"only part of a.*offset={offset},"):
            await bench.call("write_file", file_path="a", content="new")

    path = bench.put("a", "one\ntwo\nthree\nfour\n")
    await bench.call("read_file", file_path="a", limit=1)
    await refused(2)
    assert "had changed" not in (await bench.call("edit_file", **EDIT)).text
    await refused(1)
    await bench.call("read_file", file_path="a", offset=4)
    await bench.call("read_file", file_path="a", limit=2)
    await refused(3)
    await bench.call("read_file", file_path="a", offset=3, limit=1)
    await bench.call("write_file", file_path="a", content="new")
    await bench.call("write_file", file_path="a", content="newer")
    assert path.read_text() == "newer"


async def test_a_row_with_another_number_is_not_taken_for_a_copied_line_number(bench):
    path = bench.put("a.tsv", "id\tname\n50\tapple\n")
    with pytest.raises(ToolError, match="is not in"):
        await bench.call("edit_file", file_path="a.tsv", old_string="7\tapple", new_string="7\tfig")
    assert "apple" in path.read_text()


async def test_a_file_outside_is_shown_only_as_it_was_read(bench):
    path = bench.put("../a", "one")
    await bench.call("read_file", file_path="../a")
    path.write_text("private")
    with pytest.raises(ToolError, match=r"Read it again first\.$"):
        await bench.call("edit_file", **EDIT | {"file_path": "../a"})


async def test_misses_say_how_to_succeed(bench):
    path = bench.put("a", "two\n\treturn café\ntwo\n".encode("cp1252"))
    with pytest.raises(ToolError, match=r"lines 1, 3.*replace_all.\n1\ttwo\n2\t\treturn"):
        await bench.call("edit_file", **EDIT)
    with pytest.raises(ToolError, match="holds:\ntwo\n\treturn café\ntwo\n"):
        await bench.call("edit_file", file_path="a", old_string="return tea", new_string="")
    with pytest.raises(ToolError, match=r"cp125[02], which has no '東'"):
        await bench.call("edit_file", file_path="a", old_string="café", new_string="東")
    await bench.call("edit_file", **EDIT, replace_all=True)
    assert path.read_text("cp1252") == "2\n\treturn café\n2\n"
    bench.put("a", "filler\n" * 999 + "timeout = 30\n" + "filler\n" * 999)
    with pytest.raises(ToolError, match=r"lines 997-1003.*\n(filler\n){3}timeout = 30\n"):
        await bench.call("edit_file", file_path="a", old_string="timeout = 60", new_string="")


@pytest.mark.parametrize(("repeats", "new"), [(1, "2\n3"), (6000, "2"), (6000, "2\n3")])
async def test_git_can_apply_the_diff(bench, repeats, new):
    text = "start\n" * 9 + "two\n" * repeats + "end"
    path = bench.put("a", text)
    await bench.call("read_file", file_path="a")
    plan = await bench.inspect("edit_file", **EDIT | {"new_string": new}, replace_all=True)
    command = ["git", "apply", "-p0", "--unidiff-zero"]
    subprocess.run(command, input=plan.diff, text=True, cwd=bench.folder, check=True)
    assert path.read_text() == text.replace("two", new)


@pytest.mark.parametrize(
    "name", ["../a", "out/a", ".git/hooks/a", "sub/.GIT/config", "g/a", ".troupe/a", ".mcp.json"]
)
async def test_writes_that_leave_the_folder_or_can_run_code_are_not_inside(bench, name):
    (bench.folder / "out").symlink_to("..")
    (bench.folder / "g").symlink_to(".git")
    assert (await bench.inspect("write_file", file_path=".gitignore", content="")).inside
    assert not (await bench.inspect("write_file", file_path=name, content="")).inside
