import json
import os
import re
import shutil
import subprocess

import pytest
import trio
from msgspec.structs import replace

from store.config.deny import DenyList
from store.config.secrets import Secrets
from tests.actors.tools.bench import Bench


@pytest.fixture(params=["ripgrep", "alone"])
def bench(tmp_path, request):
    bench = Bench(tmp_path / "work")
    if request.param == "alone":
        bench.context = replace(bench.context, environment={"PATH": str(tmp_path)})
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")
    return bench


def git(bench, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=bench.folder, text=True)


async def search(bench, query="needle", **more):
    return (await bench.call("search_local", query=query, **more)).text


@pytest.mark.parametrize("is_repository", [True, False])
async def test_an_allow_list_in_gitignore_lets_in_what_git_does(bench, is_repository):
    if is_repository:
        git(bench, "init", "-q")
    bench.put(".gitignore", "*\n!*/\n!*.py\n")
    for name in ("a.py", "a.txt", "src/deep/b.py", "src/b.txt"):
        bench.put(name, "needle")
    assert await search(bench, files_only=True) == "a.py\nsrc/deep/b.py"
    assert (await bench.call("list_files")).text == "a.py\nsrc/deep/b.py"


async def test_a_folder_is_listed_only_if_nothing_in_it_is(bench):
    for name in ("src/a/b.py", "src/a.py", "src/a-b/c.py"):
        bench.put(name, "")
    (bench.folder / "src/empty").mkdir()
    listed = (await bench.call("list_files")).text.split()
    assert listed == ["src/a-b/c.py", "src/a.py", "src/a/b.py", "src/empty/"]
    assert (await bench.call("list_files", query="*/a")).text == "src/a/"


async def test_git_decides_on_tracked_files_global_excludes_and_inner_repositories(bench):
    git(bench, "init", "-q")
    git(bench, "init", "-q", "inner")
    git(bench, "config", "core.excludesFile", bench.put("../excludes", "*.swp"))
    bench.put(".gitignore", "*.log\nbuild/")
    bench.put("inner/.gitignore", "out/")
    for name in (
        "a.swp",
        "a.log",
        "kept.log",
        "build/kept",
        "build/a",
        "inner/a.log",
        "inner/out/a",
    ):
        bench.put(name, "needle")
    git(bench, "add", "-f", "kept.log", "build/kept")
    assert await search(bench, files_only=True) == "kept.log\nbuild/kept\ninner/a.log"
    assert await search(bench, path="inner/out") == "inner/out/a:1: needle"


@pytest.mark.parametrize(
    ("arguments", "found"),
    [
        ({"path": "src/*.py"}, "src/b.py"),
        ({"path": "src/**/*.py"}, "src/b.py src/[id]/c.py"),
        ({"path": "src/[id]"}, "src/[id]/c.py"),
        ({"path": "*.py"}, "a.py src/b.py src/[id]/c.py"),
        ({"glob": "*.{ts,md}"}, "src/b.ts"),
        ({"glob": "*.py, !src/**"}, "a.py"),
        ({"path": "src", "glob": "src/*.ts"}, "src/b.ts"),
    ],
)
async def test_globs(bench, arguments, found):
    for name in ("a.py", "src/b.py", "src/b.ts", "src/[id]/c.py"):
        bench.put(name, "needle")
    assert (await search(bench, files_only=True, **arguments)).split() == found.split()
    if "glob" not in arguments:
        assert set((await bench.call("list_files", **arguments)).text.split()) == set(found.split())


async def test_an_empty_result_says_what_was_not_looked_at(bench):
    git(bench, "init", "-q")
    bench.put(".gitignore", ".env\nbuild/")
    bench.put(".env", "needle")
    bench.put("build/a", "")
    assert "git ignores them: .env, build/. Give one as path" in await search(bench)
    assert "git ignores them: .env. " in (await bench.call("list_files", query=".env")).text
    assert await search(bench, path=".env") == ".env:1: needle"


async def test_context_shows_each_line_once(bench):
    bench.put("a", "1\n2\nneedle\nneedle\n5\nneedle\n")
    assert await search(bench, context=1) == "a-2- 2\na:3: needle\na:4: needle\na-5- 5\na:6: needle"
    assert "context is at most 20" in await search(bench, context=80)


async def test_a_search_tells_nothing_of_denied_files_or_secrets(bench):
    bench.put("private/a", "needle")
    os.link(bench.folder / "private/a", bench.folder / "twin")
    bench.put(".env", "needle\nA_KEY=apple-pie\n")
    deny = DenyList(["private/"], bench.folder, "")
    bench.context = replace(bench.context, deny_list=deny, secrets=Secrets({}, detects=True))
    assert await search(bench, context=1) == ".env:1: needle\n.env-2- A_KEY=[masked:A_KEY]"
    for guess in ("A_KEY=%", "masked|A_KEY=%", r"A_KEY=(\[|$|%)"):
        answers = {await search(bench, guess.replace("%", letter)) for letter in "ab"}
        assert len(answers) == 1 and answers.pop().startswith("No matches.")
    assert await search(bench, "[n&&x]|A_KEY=a") == await search(bench, "[n&&x]|A_KEY=b")


async def test_search_sees_the_text_that_read_file_shows(bench):
    bench.put("a.csv", "name,city\nŁukasz,Warszawa\n".encode("cp1250"))
    cells = [{"cell_type": "code", "source": ['x = "Łukasz"']}]
    bench.put("b.ipynb", json.dumps({"cells": cells, "nbformat": 4}))
    assert await search(bench, "łukasz") == 'a.csv:2: Łukasz,Warszawa\nb.ipynb:2: x = "Łukasz"'
    assert await search(bench, "(?<=,)Wars") == "a.csv:2: Łukasz,Warszawa"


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
    found, skip = [], 0
    while skip is not None:
        text = await search(bench, skip=skip)
        found += re.findall(r"a/(\d+):1", text)
        skip = (re.findall(r"Go on with skip=(\d+)", text) or [None])[0]
    assert sorted(map(int, found)) == list(range(350))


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


@pytest.mark.parametrize("bench", ["alone"], indirect=True)
async def test_a_runaway_pattern_can_be_cancelled_and_stops_by_itself(bench):
    bench.put("a", "a" * 200 + "!")
    with trio.move_on_after(0.2) as scope:
        await bench.call("search_local", query="(a|aa)+$")
    assert scope.cancelled_caught
    assert "time limit" in (await bench.call("search_local", query="(a|aa)+$")).text
