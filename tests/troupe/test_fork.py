"""`troupe fork`."""

from events.requests import ReplyCompleted, RequestSent
from events.rewind import SessionBranched
from events.turns import LineSubmitted
from tests.kit.server import Say
from tests.troupe.test_bundles import hostile

LONG = "A long answer. " * 300


def test_a_fork_holds_the_turns_so_far_and_outlives_its_parent(user):
    user.server.script(Say(LONG), Say("2"), Say("3"), Say("4"))
    user.run(input="one\ntwo\n")
    parent, before = user.session, user.session.log.read_bytes()
    assert "its last is 2" in user.run("fork", "--at", 3, status=2).err
    done = user.run("fork", "--at", 1, "--model", "compat/other", "-p", "instead")
    fork = user.session
    assert fork.id in done.err and parent.log.read_bytes() == before
    assert user.sent() == [("user", "one"), ("assistant", LONG), ("user", "instead")]
    assert user.server.requests[-1].json["model"] == "other"
    assert user.events(SessionBranched) == [SessionBranched(parent.id, 1, session=user.session.id)]
    user.check_sessions()
    user.run("sessions", "delete", parent.id)
    user.server.requests.clear()
    user.run("--resume", fork.id, input="more\n")
    assert user.sent()[1] == ("assistant", LONG)
    [listed] = user.json("sessions")
    assert (listed["id"], listed["origin"], listed["turns"]) == (fork.id, parent.id, 3)


def test_a_turn_that_began_in_the_last_batch_is_left_behind(user):
    user.server.script(Say("1"), Say("2"))
    user.run("-p", "one")
    [reply] = user.events(ReplyCompleted)
    path = hostile(user, LineSubmitted("/queue QUEUED"), reply, until=RequestSent)
    user.run("fork", path, "--at", 1, "-p", "instead")
    assert b'"turn":2,"text":"QUEUED"' in user.session.log.read_bytes()
    assert user.sent() == [("user", "one"), ("assistant", "1"), ("user", "instead")]
    assert len(user.server.requests) == 1
    assert "QUEUED" not in user.run("export", "--format", "markdown").out


def test_an_open_session_offers_a_fork_and_is_never_deleted(user):
    user.server.script(Say("1"), Say("2"))
    with user.start() as process:
        process.stdin.write(b"one\n")
        process.stdin.flush()
        process.stdout.readline()
        name = user.session.id
        told = user.run("--continue", status=1).err
        assert f"troupe attach {name}" in told and f"troupe fork {name}" in told
        assert "is open" in user.run("sessions", "delete", name, status=1).err
        user.run("fork", input="two\n")
    assert user.sent() == [("user", "one"), ("assistant", "1"), ("user", "two")]


def test_damage_offers_a_fork_of_the_good_part(user):
    user.server.script(Say("1"), Say("2"), Say("3"))
    user.run(input="one\nsecond\n")
    parent = user.session
    parent.log.write_bytes(parent.log.read_bytes().replace(b'"second"', b'"sec0nd"'))
    assert f"troupe fork {parent.id}" in user.run("--continue", status=1).err
    assert "damaged" in user.run("fork", parent.id, "-p", "again").err
    assert user.sent() == [("user", "one"), ("assistant", "1"), ("user", "again")]
    user.run("sessions", "delete", parent.id)
    del user.server.requests[1]


def test_a_forks_first_request_carries_the_sections_in_full(user):
    user.run(input="one\ntwo\n")
    user.run("fork", "-p", "three")
    first, second, forked = (request.json["messages"][0] for request in user.server.requests)
    assert forked == first != second


def test_a_search_counts_inherited_requests_once(user):
    user.run(input="needle\ntwo\n")
    parent = user.session
    user.run("fork", "-p", "three")
    found = {
        row["session"]: row["requests"] for row in user.json("audit", "--grep", "needle", "--all")
    }
    assert found == {parent.id: [1, 2], user.session.id: [3]}
    user.run("sessions", "delete", parent.id)
    assert "in 3 of 3 requests" in user.run("audit", "--grep", "needle", "--all").out


def test_a_search_finds_in_a_fork_what_an_older_copy_of_its_parent_lacks(user):
    (user.folder / "both").mkdir()
    user.run("-p", "one")
    user.run("export", "-o", "both/parent.troupe")
    user.run("--continue", "-p", "needle")
    user.run("fork")
    user.run("export", "-o", "both/child.troupe")
    assert "in 1 of 2 requests" in user.run("audit", "both", "--grep", "needle").out
