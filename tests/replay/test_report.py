"""`troupe audit --all`, `--files` and `--secrets`."""

import json

from tests.replay.test_never_sent import talk


def lines_of(user, *arguments, status=0):
    out = user.run("audit", *arguments, "--json", status=status).out
    by_type = {}
    for line in map(json.loads, out.splitlines()):
        by_type.setdefault(line.pop("type"), []).append(line)
    return by_type


def test_totals_equal_what_the_server_got_and_a_fork_counts_once(user):
    talk(user, "one", "two")
    user.run("fork", "--at", "1", "-p", "three")
    found = lines_of(user, "--all")
    [total], [coverage] = found["total"], found["coverage"]
    assert total["requests"] == len(user.server.requests) == 3
    assert (coverage["sessions"], coverage["unread"]) == (2, [])
