"""A background job may lay a link between a tool's last check of a path and its use."""

import sqlite3
from contextlib import closing

import pytest

from actors.tools import change, files, sqlite_reader
from actors.tools.base import ToolError
from tests.actors.tools.bench import Bench


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "project")
    for name, text in (("sub", "inside"), ("../outside", "private")):
        bench.put(f"{name}/a", text)
        with closing(sqlite3.connect(bench.folder / name / "db")) as database:
            database.execute(f"create table {text} (x)")
    return bench


def swap_before(monkeypatch, module, function, place):
    """Just before the function runs, `sub` or a file in it becomes a link to its twin outside."""
    original = getattr(module, function)

    def swapping(path, *rest):
        project = next(folder for folder in path.parents if folder.name == "project")
        (project / place).rename(project / "moved")
        (project / place).symlink_to(project.parent / place.replace("sub", "outside"))
        return original(path, *rest)

    monkeypatch.setattr(module, function, swapping)


@pytest.mark.parametrize("place", ["sub", "sub/a"])
async def test_a_read_follows_no_new_link(bench, monkeypatch, place):
    swap_before(monkeypatch, files, "open_regular", place)
    with pytest.raises(ToolError, match="symbolic links"):
        await bench.call("read_file", file_path="sub/a")


@pytest.mark.parametrize(
    ("place", "name"), [("sub", "sub/a"), ("sub/a", "sub/a"), ("sub", "sub/deep/new")]
)
async def test_a_write_follows_no_new_link(bench, monkeypatch, place, name):
    outside = bench.folder.with_name("outside")
    (outside / "twin").hardlink_to(outside / "a")  # Such a file is written in place.
    await bench.call("read_file", file_path="sub/a")
    swap_before(monkeypatch, change, "save", place)
    with pytest.raises(ToolError, match="symbolic links"):
        await bench.call("write_file", file_path=name, content="changed")
    assert (outside / "a").read_text() == "private" and not (outside / "deep").exists()


async def test_a_query_follows_no_new_link(bench, monkeypatch):
    swap_before(monkeypatch, sqlite_reader, "_connect", "sub")
    with pytest.raises(ToolError, match="replaced"):
        await bench.call("sql_query", database="sub/db", query="select * from private")


async def test_a_write_is_judged_on_the_place_that_it_would_go_to(bench, monkeypatch):
    link, resolve = bench.folder / "link", files.resolve_allowed
    link.symlink_to("../outside")

    def then_unlink(name, context):
        path = resolve(name, context)
        link.unlink()
        return path

    monkeypatch.setattr(files, "resolve_allowed", then_unlink)
    plan = await bench.inspect("write_file", file_path="link/new", content="")
    assert plan.path.endswith("/outside/new") and not plan.inside
