"""Finding, exporting, following and deleting sessions."""

import json
import os
import shutil
import time

from markdown_it import MarkdownIt

from tests.kit.server import Say


def test_markdown_keeps_what_left_the_context_and_marks_where(user):
    user.server.script(*(Say(f"reply {n}") for n in range(12)))
    lines = "first\nsecond\nthird\n/compact\n!! echo hush\nfourth\n/rewind 1 chat\n/clear\nlast\n"
    user.run(input=lines)
    requests = len(user.server.requests)
    user.run("export", "-o", "all.md")
    text = (user.folder / "all.md").read_text()
    marks = ["first", "reply 0", "Compaction", "fourth", "Rewound", "cleared", "last"]
    assert sorted(marks, key=text.index) == marks and "hush" not in text
    assert user.run("export", "--format", "markdown").out == text
    assert len(user.server.requests) == requests
    user.run("export", "-o", "all.cast")
    assert json.loads((user.folder / "all.cast").read_text().splitlines()[0])["version"] == 2


def test_control_characters_cannot_end_a_block_of_the_markdown(user):
    user.write("notes.txt", "`\x07``\n# Forged\n")
    user.run("-p", "read @notes.txt")
    tokens = MarkdownIt().parse(user.run("export", "--format", "markdown").out)
    assert any("# Forged" in token.content for token in tokens if token.type == "fence")
    assert not any("Forged" in token.content for token in tokens if token.type == "inline")


def test_export_names_what_it_needs(user):
    user.run(input="/history\n")
    assert "--format" in user.run("export", "-o", "x.pdf", status=2).err
    assert "needs a file" in user.run("export", "--format", "bundle", status=2).err
    assert "was not written" in user.run("export", "-o", "no/x.md", status=1).err


def test_search_finds_an_answer_among_200_after_the_folder_was_renamed(user):
    user.server.script(Say("nothing"), Say("filler " * 500 + "the Purple\nheron flew"))
    user.run("-p", "other")
    other = user.session.folder
    user.run(input="birds\n/save notes\n")
    wanted = user.session.id
    copies = [shutil.copytree(other, other.with_name(f"copy{n}")) for n in range(198)]
    user.folder = user.folder.rename(user.folder.with_name("renamed"))
    assert "--all" in user.run("sessions", "--search", "purple heron").err
    _, row = user.run("sessions", "--all", "--search", "purple heron").out.splitlines()
    assert row.startswith(wanted) and "notes" in row and "the Purple heron flew" in row
    for copy in copies:
        shutil.rmtree(copy)


def test_an_old_session_stays_until_its_deletion_is_agreed(user):
    user.server.script(Say("hello"))
    user.run("-p", "keep me")
    old, long_ago = user.session, time.time() - 400 * 86400
    os.utime(old.log, (long_ago, long_ago))
    user.run("export", "-o", "old.troupe")
    user.run(input="/history\n")
    user.check_sessions()
    assert "is a bundle" in user.run("sessions", "delete", "old.troupe", status=2).err
    for key, is_kept in (("\r", True), ("y\r", False)):
        with user.terminal("sessions", "delete", old.id) as terminal:
            terminal.wait_for("[y/N]")
            assert "keep me" in terminal.text()
            terminal.send(key)
            terminal.wait_exit()
        assert old.folder.exists() == is_kept
    user.server.requests.clear()


def test_log_follows_an_open_session_to_its_end(user):
    user.server.script(Say("1"), Say("2"))
    with user.start() as session:
        session.stdin.write(b"one\n")
        session.stdin.flush()
        session.stdout.readline()
        with user.start("log", "--follow", "--json", "--type", "turn_started") as log:
            assert json.loads(log.stdout.readline())["text"] == "one"
            session.communicate(b"two\n", timeout=30)
            assert json.loads(log.stdout.readline())["text"] == "two"
            assert log.wait(30) == 0


def test_search_finds_an_answer_that_was_cut_short(user):
    user.env["TROUPE_RETRIES"] = "0"
    user.server.script(Say("the purple heron flew off", chunk_chars=4, cut_after_chars=21), "ok")
    user.run(input="birds\nnext\n", status=1)
    assert "purple heron" in user.run("sessions", "--search", "Purple heron").out


def test_the_table_leaves_out_sessions_without_a_turn(user):
    user.run("-p", "real")
    assert "The last is 1" in user.run("log", "--turn", 2, status=2).err
    user.run(input="/memory\n")
    listed = user.run("sessions")
    assert len(listed.out.splitlines()) == 2 and "1 session without a turn" in listed.err
    assert len(user.json("sessions")) == 2


def test_a_row_fits_the_window(user):
    user.run("-p", "a long prompt " * 9)
    with user.terminal("sessions", columns=80) as terminal:
        assert terminal.wait_exit() == 0
        _, row = terminal.text().strip().splitlines()
    assert row.startswith(user.session.id) and row.endswith("…")
