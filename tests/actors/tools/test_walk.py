import os
import subprocess

import pytest
import trio

from tests.actors.tools.bench import Bench


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path / "work")


@pytest.mark.parametrize("path", [".", "src"])
async def test_lists_what_git_lists(bench, path):
    subprocess.run(["git", "init", "-q"], cwd=bench.folder, check=True)
    bench.put(".gitignore", "\ufeff*.log\r\nbuild/\r\n/top\r\n!\r\n")
    bench.put("src/.gitignore", "!keep.log\n/local\n")
    bench.put(".git/info/exclude", "private\n")
    for name in ("a.log", "keep.log", "top", "local", "private", "build/a", "deep/local"):
        bench.put(name, "")
        bench.put(f"src/{name}", "")
    command = ["git", "ls-files", "-o", "--exclude-standard", path]
    expected = subprocess.check_output(command, cwd=bench.folder, text=True).split()
    listed = (await bench.call("list_files", path=path)).text.split()
    assert [name for name in listed if not name.endswith("/")] == expected


async def test_an_ignored_folder_can_be_named_and_names_filtered(bench):
    bench.put(".gitignore", "build/")
    bench.put("build/a.py", "")
    bench.put("build/a.txt", "")
    for query in ("*.py", "**/*.py", "A.PY", "build/**/*.py"):
        assert (await bench.call("list_files", path="build", query=query)).text == "build/a.py"


async def test_results_are_bounded_and_the_top_level_comes_first(bench):
    for number in range(350):
        bench.put(f"a/{number}", "needle")
    bench.put("z", "")
    assert "\nz\n[There are more" in (await bench.call("list_files")).text
    assert "There are more" in (await bench.call("search_local", query="needle")).text


async def test_search_reads_any_text_and_nothing_else(bench):
    bench.put("wide", "one\r\nCafé\r\n".encode("utf-16"))
    bench.put("long", "filler\n" * 100_000 + "x" * 900 + "café" + "x" * 900)
    bench.put(os.fsdecode(b"odd\xff"), "café")
    bench.put("binary", "café".encode() + b"\0\0\1\xff")
    bench.put(".git/a", "café")
    (bench.folder / "link").symlink_to(bench.put("../outside/a", "café"))
    (bench.folder / "folder-link").symlink_to("../outside")
    os.mkfifo(bench.folder / ".gitignore")
    assert (await bench.call("search_local", query="café")).text.split("\n") == [
        f"long:100001: …{'x' * 50}café{'x' * 146}…",
        "odd\ufffd:1: café",
        "wide:2: Café",
    ]


@pytest.mark.parametrize("query", ["f(a[0])", "f(a", r"^f\(.*\)$", "none|f.a"])
async def test_a_query_is_text_or_a_pattern(bench, query):
    bench.put("a", "other\nf(a[0])\n")
    assert (await bench.call("search_local", query=query, path="a")).text == "a:2: f(a[0])"


async def test_a_runaway_pattern_can_be_cancelled_and_stops_by_itself(bench):
    bench.put("a", "a" * 200 + "!")
    with trio.move_on_after(0.2) as scope:
        await bench.call("search_local", query="(a|aa)+$")
    assert scope.cancelled_caught
    assert "time limit" in (await bench.call("search_local", query="(a|aa)+$")).text
