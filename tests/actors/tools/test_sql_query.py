import sqlite3
from contextlib import closing

import pytest
import trio

from actors.tools.base import ToolError
from tests.actors.tools.bench import Bench

NAME = "shop #1?.db"
NUMBERS = "with recursive n(i) as (select 1 union all select i + 1 from n)"


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "project")
    with closing(sqlite3.connect(bench.folder / NAME)) as connection:
        connection.executescript("""
            create table items (name, photo); insert into items values ('a,b', x'00'), (null, 1.5);
            create virtual table notes using fts5(text); insert into notes values ('sea otter');
        """)
    return bench


async def ask(bench, query, database=NAME):
    return (await bench.call("sql_query", database=database, query=query)).text


async def test_rows_come_as_csv(bench):
    text = await ask(bench, "select * from items")
    assert text == 'name,photo\n"a,b",[blob of 1 B]\nNULL,1.5\n[2 rows]'


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("PRAGMA table_info(items)", "photo"),
        ("select name from pragma_table_info('items')", "photo"),
        ("select * from notes where notes match 'otter'", "sea otter"),
        ("select value from json_each('[41]')", "41"),
        (f"{NUMBERS} select i from n", "\n200\n[The first 200 rows only."),
        ("select hex(zeroblob(9000))", "0… [18,000 characters; substr() reads on]"),
        (f"{NUMBERS} select hex(zeroblob(400)) from n", "[The first 17 rows only."),
    ],
)
async def test_reading_works_within_its_caps(bench, query, expected):
    assert expected in await ask(bench, query)


@pytest.mark.parametrize(
    "query",
    [
        "delete from items",
        "select 1; drop table items",
        "update sqlite_master set name = 'x'",
        "create temp table t (a)",
        "pragma user_version = 3",
        "attach '{folder}/new.db' as new",
        "vacuum into '{folder}/new.db'",
    ],
)
async def test_nothing_can_be_written(bench, query):
    before = (bench.folder / NAME).read_bytes()
    with pytest.raises(ToolError, match="SQLite"):
        await ask(bench, query.format(folder=bench.folder))
    assert [path.read_bytes() for path in bench.folder.iterdir()] == [before]


async def test_a_wrong_file_is_named_and_never_created(bench):
    bench.put("a.txt", "plain words " * 20)
    for name, cause in (
        ("gone.db", "does not exist"),
        ("a.txt", "not a database"),
        (".", "folder"),
    ):
        with pytest.raises(ToolError, match=cause):
            await ask(bench, "select * from items", name)
    assert not (bench.folder / "gone.db").exists()


async def test_the_plan_shows_the_query_and_judges_where_a_link_leads(bench):
    (bench.folder / "link.db").symlink_to(bench.folder.with_name("outside.db"))
    plan = await bench.inspect("sql_query", database="link.db", query="select 1")
    assert (plan.access, plan.subject, plan.inside) == ("read", "select 1", False)


async def test_a_cancelled_query_lets_go_of_the_database(bench):
    with trio.move_on_after(0.2) as scope:
        await ask(bench, f"{NUMBERS} select count(*) from items, n")
    assert scope.cancelled_caught
    with closing(sqlite3.connect(bench.folder / NAME, timeout=20)) as connection:
        connection.executescript("delete from items")  # It would wait for a reader, and raise.
