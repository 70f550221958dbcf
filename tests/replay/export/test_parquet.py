import re
import shutil
import sys
from contextlib import chdir

import duckdb
import trio

from replay.export.team.lineage import Lineage, forks_first
from replay.export.team.spans import batches
from replay.export.team.tables import TABLES, columns, rows
from tests.formats.test_corpus import CORPUS, opened
from tests.kit.sandbox import needs_sandbox
from tests.kit.server import Call, Say
from tests.kit.team import CONTENT, MEASURES, fork_and_go_on, three_homes, work
from tests.kit.user import ROOT, User
from troupe.fork import fork_session

EXPORT = ("export", "--all", "--format", "parquet", "-o", "tables")
PAGE = (ROOT / "docs/team-exports.md").read_text()
VIEWS, *QUERIES = re.findall(r"```sql\n(.*?)```", PAGE, re.DOTALL)


def ask(folder, query):
    with chdir(folder), duckdb.connect() as engine:
        return engine.execute(VIEWS).execute(query).fetchall()


def everything(user):
    every_row = (f"SELECT t::VARCHAR FROM {table} t" for table in TABLES)
    return str(ask(user.folder, " UNION ALL ".join(every_row)))


def requests_by_session(user):
    return dict(ask(user.folder, "SELECT session, count(*) FROM requests GROUP BY ALL"))


async def test_three_homes_merge_by_copying_and_total_what_their_audits_do(tmp_path, server):
    audited = await three_homes(tmp_path, server)
    sums = ", ".join(f"sum({name})" for name in MEASURES)
    assert ask(tmp_path, f"SELECT count(*), {sums} FROM requests") == [audited]
    assert audited[:2] == (len(server.requests), sum(len(each.body) for each in server.requests))

    spent, files, reached, changed, trust = (ask(tmp_path, query) for query in QUERIES)
    assert [(row[0], *row[4:]) for row in spent] == [
        ("ann", 1515, 1.875),
        ("bob", 2222, 2.75),
        ("cy", 2222, 2.75),
    ]
    project = tmp_path.resolve() / "ann/project"
    assert len(files) == 3 and files[0][:2] == ("ann", f"{project}/a.txt")
    assert reached == [("web", "127.0.0.1", "ok", 3, None)]
    assert len(changed) == 3 and changed[0] == (f"{project}/b.txt", "compat/test-model", 1)
    assert [row[2:4] for row in trust] == [(1, 0), (2, 0), (2, 0)]
    by_agent = "SELECT agent_name, count(*) FROM requests WHERE user = 'ann' GROUP BY 1 ORDER BY 1"
    assert ask(tmp_path, by_agent) == [("general", 2), ("troupe", 4)]


async def test_content_is_exported_only_on_request_and_private_output_never(user):
    await work(user)
    async with user.live(resume=True) as live:
        await live.say("!! echo PRIVATE-WORDS | tee PRIVATE-NAME", "! echo SHELL-WORDS", "again")
    traces = ("export", "--format", "otlp")
    user.call(*EXPORT, "--with-content")
    for exported in everything(user), user.call(*traces, "--with-content").out:
        assert all(words in exported for words in CONTENT) and "PRIVATE" not in exported
    assert "Warning" not in user.call(*EXPORT).err
    for exported in everything(user), user.call(*traces).out:
        assert "a.txt" in exported and "-WORDS" not in exported and "PRIVATE" not in exported

    user.call(*EXPORT, "--with-content")
    fork_session(parent := user.session, user.home, user.folder)
    shutil.rmtree(parent.folder)
    user.call("export", "--format", "parquet", "-o", "tables")
    assert "-WORDS" not in everything(user)


async def test_content_from_an_export_that_stopped_midway_is_replaced_by_the_next(user):
    async with user.live() as live:
        await live.say("TYPED-WORDS")
    user.call(*EXPORT)
    day = max((user.folder / "tables/requests").iterdir())
    shutil.rmtree(day)
    day.touch()
    assert "stopped" in user.call(*EXPORT, "--with-content", status=1).err
    day.unlink()
    assert "TYPED-WORDS" in everything(user)
    user.call(*EXPORT)
    assert "TYPED-WORDS" not in everything(user)


async def test_a_fork_s_copy_stands_in_for_its_parent_and_never_shortens_it(user, tmp_path):
    parent = await work(user)
    fork = await fork_and_go_on(user, parent)
    (bundles := tmp_path / "bundles").mkdir()
    user.call("export", parent.id, "-o", bundles / "early.troupe")
    parent.log.touch()  # The latest session is the one that is resumed.
    async with user.live(resume=True) as live:
        await live.say("later")
    user.call(*EXPORT, "--with-content")
    assert requests_by_session(user) == {parent.id: 7, fork.id: 1}
    user.call("export", parent.id, "-o", bundles / "late.troupe")
    user.call("export", fork.id, "-o", bundles / "fork.troupe")

    user.expects_damage = True
    shutil.rmtree(parent.folder)
    assert "still holds content" in user.call(*EXPORT).err
    assert requests_by_session(user) == {parent.id: 7, fork.id: 1}
    shutil.rmtree(user.folder / "tables")
    user.call(*EXPORT)
    assert requests_by_session(user) == {parent.id: 6, fork.id: 1}
    assert ask(user.folder, "SELECT max(copied_from) FROM sessions") == [(fork.id,)]

    shutil.rmtree(user.folder / "tables")
    assert "2 sessions (8 requests" in user.call(*EXPORT, bundles).err
    assert ask(user.folder, "SELECT count(user), count(host) FROM requests") == [(0, 0)]

    (tmp_path / "other").mkdir()
    other = User(tmp_path / "other", user.server)
    await fork_and_go_on(other, opened(bundles / "fork.troupe"))
    assert "Left out what was imported" in other.call(*EXPORT).err
    assert requests_by_session(other) == {other.session.id: 1}


async def test_a_session_that_cannot_be_read_in_full_is_reported(user):
    session = await work(user)
    whole = session.log.read_bytes()
    flipped = whole.replace(b"NEW-WORDS", b"NEW-WORMS")
    for log, requests in (None, 0), (b"", 0), (flipped, 5), (whole[:-9], 6):
        session.log.unlink() if log is None else session.log.write_bytes(log)
        for form in EXPORT, ("export", "--all", "--format", "otlp"):
            assert f"Not exported in full: {session.id}" in user.call(*form, status=1).err
        assert ask(user.folder, "SELECT count(*), count(problem) FROM sessions") == [(1, 1)]
        assert sum(requests_by_session(user).values()) == requests

    session.log.write_bytes(whole)
    user.call(*EXPORT)
    session.log.write_bytes(flipped)
    assert "the earlier export of it was kept" in user.call(*EXPORT, status=1).err
    assert ask(user.folder, "SELECT count(*), count(problem) FROM sessions") == [(1, 0)]
    assert requests_by_session(user) == {session.id: 6}
    session.log.write_bytes(whole)


@needs_sandbox
async def test_a_resumed_session_keeps_each_day_s_rows_and_each_connection(user, mock_clock):
    mock_clock.rate = 1
    user.env["TROUPE_PERMISSION"] = "sandbox"
    fetch = Call("bash_exec", {"command": f"curl -s --noproxy '' {user.server.url}/api/tags"})
    for day in range(2):
        user.server.script(Say(calls=[fetch]))
        async with user.live(resume=bool(day), interactive=False) as live:
            mock_clock.jump(day * 86_400)
            await live.say("fetch")
        user.call(*EXPORT)
    per_day = "SELECT count(*), count(DISTINCT day) FROM requests"
    assert ask(user.folder, per_day) == [(4, 2)]
    assert ask(user.folder, QUERIES[2]) == [("command", "127.0.0.1", "refused", 2, 0)]


async def test_a_lost_blob_is_reported_and_hides_no_request(user):
    user.write("long.txt", "line\n" * 1000)
    async with user.live() as live:
        await live.say("read @long.txt")
    user.expects_damage = True
    shutil.rmtree(user.session.blobs.folder)
    assert "Not exported in full" in user.call(*EXPORT, status=1).err
    assert requests_by_session(user) == {user.session.id: 1}
    assert ask(user.folder, "SELECT count(problem) FROM sessions") == [(1,)]


def test_released_logs_export():
    for activity in Lineage().activities(forks_first(map(opened, CORPUS))):
        assert list(batches(activity, with_content=True))
        for table in TABLES:
            assert all(row.keys() <= columns(table).keys() for row in rows(table, activity, True))
        assert activity.problem in ("", "part of its log was set aside unread")


def test_the_manual_names_every_column():
    common = PAGE.partition("Every table has")[2].partition(".")[0]
    for table in TABLES:
        line = re.search(rf"(?m)^\| `{table}` .*", PAGE)[0]
        assert [name for name in columns(table) if f"`{name}`" not in common + line] == []


def test_bad_arguments_say_what_is_wrong(user, monkeypatch):
    assert "There is no session" in user.call(*EXPORT, status=1).err
    trio.run(work, user)
    user.write("file", "kept")
    for arguments, said in {
        "--format parquet": "needs a folder",
        "--format parquet -o file": "is a file",
        "--format parquet -o t --with-files": "Only a bundle",
        "--format parquet --to x": "--to needs",
        "--format otlp --to x -o y": "not both",
        "--format otlp --to ftp://x": "not a valid http",
        f"--format otlp -o {user.session.log}": "a session itself",
        "--all -o a.md": "need --format parquet",
        "--with-content -o a.md": "need --format parquet",
    }.items():
        assert said in user.call("export", *arguments.split(), status=2).err
    assert "stopped" in user.call(*EXPORT[:-1], "file/under", status=1).err
    user.call(*EXPORT[:-1], "it's [a] *folder")
    assert "had nothing new" in user.call(*EXPORT[:-1], "it's [a] *folder").err
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "`parquet` extra" in user.call(*EXPORT, status=1).err
