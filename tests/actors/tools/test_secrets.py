"""Secrets in the folder's files: they reach no request and no log, and edits keep them."""

import re
import zipfile

import pytest
from msgspec.structs import replace

from actors.tools.base import ToolError
from store.config.secrets import Secrets
from tests.actors.tools.bench import Bench
from tests.kit.made_up import github_token, key_body, noise, private_key
from tests.kit.server import Call, Say

VALUE, SHORT = noise(30), "hunt3r"
DOTENV = f"HOST=localhost\nAPI_KEY={VALUE}\ndb_password = '{SHORT}'\n"


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path / "work")
    secrets = Secrets({}, detects=True, folder=bench.folder)
    bench.context = replace(bench.context, secrets=secrets)
    return bench


async def edit(bench, old, new, name=".env", **more):
    await bench.call("read_file", file_path=name)
    return await bench.call("edit_file", file_path=name, old_string=old, new_string=new, **more)


def test_no_path_takes_a_secret_to_the_model_the_log_or_the_bundle(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    dotenv = user.write(".env", DOTENV)
    user.write("deploy", private_key())
    user.write("tls.key", private_key(1))
    user.write("AGENTS.md", f"Push with {github_token()}.\n")
    commands = (
        "cat .env deploy",
        "grep -rn -i 'key\\|pass' .env",
        "cut -d= -f2 .env | head -2; sed -n 4,6p tls.key",
        "head -c 20 AGENTS.md; sleep 0.05; tail -c +21 AGENTS.md",
        "seq 20000; cat .env; seq 20000",
    )
    change = {"old_string": "API_KEY=[masked:API_KEY]", "new_string": "NEW_KEY=[masked:API_KEY]"}
    calls = [
        Call("read_file", {"file_path": ".env"}),
        Call("read_file", {"file_path": "deploy", "offset": 5, "limit": 3}),
        Call("search_local", {"query": "."}),
        *(Call("bash_exec", {"command": command}) for command in commands),
        Call("edit_file", {"file_path": ".env", **change}),
    ]
    server.script(Say(calls=calls), Say("done"))
    user.run(input="!cat .env\nlook at @.env and @deploy\n")
    assert dotenv.read_text() == DOTENV.replace("API_KEY", "NEW_KEY")
    shown = (
        "1\tHOST=localhost\n2\tAPI_KEY=[masked:API_KEY]\n3\tdb_password = '[masked:db_password]'\n"
    )
    assert ("tool", shown) in user.sent(1)
    user.run("export", "--format", "bundle", "-o", "out.zip")
    with zipfile.ZipFile(user.folder / "out.zip") as bundle:
        left = b"".join(map(bundle.read, bundle.namelist()))
    left += user.session.log.read_bytes() + b"".join(each.body for each in server.requests)
    secrets = (VALUE, SHORT, github_token()[10:], *key_body(), *key_body(1))
    assert not [secret for secret in secrets if secret.encode() in left]


@pytest.mark.parametrize(("whose", "is_sent"), [("user", True), ("repository", False)])
def test_only_the_user_can_turn_masking_off(user, server, whose, is_sent):
    user.write(".env", DOTENV)
    if whose == "user":
        user.write_home(user.home.settings.name, "secrets: off\n")
    else:
        user.write(".troupe/settings.yaml", "secrets: off\n")
    server.script(Say(calls=[Call("read_file", {"file_path": ".env"})]), Say("done"))
    user.run("-p", "read it")
    assert (VALUE.encode() in server.requests[-1].body) == is_sent


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_a_kept_mask_keeps_the_bytes(bench, encoding):
    path = bench.put(".env", DOTENV.replace("\n", "\r\n").encode(encoding))
    old = "API_KEY=[masked:API_KEY]\ndb_password = '[masked:db_password]'"
    await edit(bench, old, "DB_PASS=[masked:db_password]\nA=1\n# API_KEY=[masked:API_KEY]")
    after = f"HOST=localhost\r\nDB_PASS={SHORT}\r\nA=1\r\n# API_KEY={VALUE}\r\n"
    assert path.read_bytes() == after.encode(encoding)


async def test_a_loose_match_keeps_the_bytes_too(bench):
    path = bench.put(".env", DOTENV)
    await edit(bench, "2\t API_KEY=[masked:API_KEY]", "2\t NEW_KEY=[masked:API_KEY]")
    assert path.read_text() == DOTENV.replace("API_KEY", "NEW_KEY")


async def test_a_replaced_secret_shows_as_a_change_in_the_diff(bench):
    path = bench.put(".env", DOTENV)
    arguments = {"file_path": ".env", "old_string": "[masked:API_KEY]", "new_string": noise(12)}
    plan = await bench.inspect("edit_file", **arguments)
    assert "-API_KEY=[masked:API_KEY]\n+API_KEY=[masked:API_KEY]\n" in plan.diff
    await bench.call("edit_file", plan, **arguments)
    assert path.read_text() == DOTENV.replace(VALUE, noise(12))


async def test_each_match_and_each_line_keeps_its_own_value(bench):
    path = bench.put(".env", "# A_KEY=first\nA_KEY=second\n")
    one, two = "# A_KEY=[masked:A_KEY]\n", "A_KEY=[masked:A_KEY]\n"
    await edit(bench, one + two, two + one)
    await edit(bench, "=[masked:A_KEY]", "='[masked:A_KEY]'", replace_all=True)
    assert path.read_text() == "A_KEY='second'\n# A_KEY='first'\n"
    with pytest.raises(ToolError, match="more than one value"):
        await edit(bench, "[masked:A_KEY]'\n# A_KEY='[masked:A_KEY]", "[masked:A_KEY]")


async def test_a_key_can_be_moved_through_its_masks(bench):
    path = bench.put("both.txt", private_key() + "note\n")
    shown = (await bench.call("read_file", file_path="both.txt")).text
    shown = re.sub(r"(?m)^\d+\t", "", shown)
    await edit(bench, shown, "note\n" + shown.removesuffix("note\n"), "both.txt")
    assert path.read_text() == "note\n" + private_key()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("HOST=localhost", "B_KEY=[masked:API_KEY]", "must not take its place"),
        ("API_KEY=", "SHOWN=", "no longer be known as a secret"),
        (f"API_KEY={VALUE[:5]}", "A_KEY=", "is not in"),
        ("[masked:API", "x", "is not in"),
        ("API_KEY =[masked:API_KEY]", "x", r"localhost\nAPI_KEY=\[masked:API_KEY\]\n"),
        (f"  API_KEY={VALUE[:5]}", "A_KEY=", "is not in"),
        ("  API_KEY=[masked:API_KEY]", "  SHOWN=[masked:API_KEY]", "no longer be known"),
    ],
)
async def test_an_edit_that_would_lose_or_show_a_secret_is_refused(bench, old, new, reason):
    path = bench.put(".env", DOTENV)
    with pytest.raises(ToolError, match=reason):
        await edit(bench, old, new)
    assert path.read_text() == DOTENV


async def test_a_whole_file_is_never_written_with_its_masks(bench):
    path = bench.put(".env", DOTENV)
    shown = (await bench.call("read_file", file_path=".env")).text
    with pytest.raises(ToolError, match="edit_file keeps the value"):
        await bench.call("write_file", file_path=".env", content=shown + "A=1\n")
    assert path.read_text() == DOTENV
