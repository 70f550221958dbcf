from events.requests import RequestPrepared
from replay.audit.prefix import broken_prefix
from replay.inspector.feed import Feed
from store.pieces import PieceStore
from store.readable.audit import Audit
from tests.kit.server_steps import Call, Say


def test_each_break_has_the_cause_that_the_audit_gives(user, server):
    user.write("a.txt", "a")
    read = Say(calls=[Call("read_file", {"file_path": "a.txt"})])
    server.script(read, "One.", "Two.", "Three.", "Four.", "Five.")
    user.run(input="one\ntwo\nthree\n/clear\nfour\n/thinking high\nfive\n")
    audit, rows = Audit.of(user.session), Feed(user.session).read().requests[1:]
    breaks = [broken_prefix(audit, row.previous, row.n) for row in rows]
    assert [row.causes for row in rows] == [found.causes if found else () for found in breaks]
    assert () in [row.causes for row in rows] and len({row.causes for row in rows}) > 2


def test_an_earlier_request_keeps_its_pieces_whatever_later_ones_replace(user, server):
    server.script("One.", "Two.", "Three.", "Four.", "Five.")
    user.run(input="one\ntwo\n/clear\nthree\n/thinking high\nfour\nfive\n")
    store, when_latest = PieceStore(), {}
    for request in user.events(RequestPrepared):
        store.add(request)
        when_latest[request.request] = store.numbers(request.request)
    assert len(when_latest) == 5
    assert {number: store.numbers(number) for number in when_latest} == when_latest


def test_a_longer_system_prompt_is_the_cause_though_the_messages_change_too(user, server):
    user.env["TROUPE_EFFICIENCY"] = "full"
    user.run(input="one\ntwo\n")
    user.write("AGENTS.md", "Leave vendor alone.")
    user.run("--resume", user.session.id, input="/drop 2\nthree\n")
    causes = Feed(user.session).read().requests[2].causes
    assert causes == broken_prefix(Audit.of(user.session), 2, 3).causes
    assert "the project's instructions changed" in causes[0]
