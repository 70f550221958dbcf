from tests.kit.server import Call, Say


def test_another_harness_or_setting_shows_the_first_request_that_changes(user, server):
    user.env["TROUPE_EFFICIENCY"] = "full"
    server.script(Say(calls=[Call("bash_exec", {"command": "touch x"})]), "one", "two")
    user.run(input="first\nsecond\n")
    server.close()
    before = user.session.log.read_bytes()

    def check(*options, status=1):
        done = user.run("replay", "--check", *options, status=status)
        return done.out + done.err

    user.write("try/scope.yaml", "body: Do far less.")
    told = check("--harness", "try")
    assert "request 1" in told.lower() and "scope" in told
    assert "+" in told and "Do far less." in told
    assert "Do far less." in check("--harness", "try", "--request", 3)
    told = check("--set", "context=keep")
    assert "request 1" in told.lower() and "trim-note" in told
    assert "touch x" in check("--set", "context=keep", "--request", 3)
    assert "tool_started" in check("--set", "permission=full-access")
    assert "would not change" in check("--set", "theme=plain", status=0)
    assert "would not change" in check("--set", "theme=plain", "--request", 2, status=0)
    assert "no harness file" in check("--harness", "missing", status=2)
    assert "no request 99" in check("--set", "effort=max", "--request", 99, status=2)
    twice = check(user.session.id, user.session.id, "--set", "effort=max", "--request", 9, status=2)
    assert twice.count("no request 9") == 2
    assert "not a setting" in check("--set", "nope=1", status=2)
    assert user.session.log.read_bytes() == before
    assert "troupe fork --model" in check("--set", "model=compat/z", status=2)
    told = check("nope", user.session.id)
    assert "No session matches" in told and ": ok, " in told


def test_a_request_whose_bytes_stay_the_same_is_passed_over(user, server):
    listing = Say(calls=[Call("list_files")])
    server.script(Say("One.", reasoning="Hm."), listing, "Two.", "Three.")
    user.run(input="one\ntwo\nthree\n")
    user.write("try/earlier-calls.yaml", "body: Before that{calls}")
    told = user.run("replay", "--check", "--harness", "try", status=1).out
    assert "request 4 (turn 3, turn) would change" in told
