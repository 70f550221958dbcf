import signal
import subprocess
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.kit.server_steps import Call, Say


def get(address, path=None, **headers):
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc, timeout=20)
    try:
        connection.request("GET", path or parts.path, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def test_only_the_token_from_the_pages_own_origin_gets_anything(user, server, inspecting):
    server.script("An answer.")
    user.run("-p", "hello")
    before = {path: path.stat().st_mtime_ns for path in user.home.root.rglob("*")}
    with inspecting() as address:
        own = urlsplit(address)
        assert own.hostname == "127.0.0.1"
        for rest in ("", "updates?after=0"):
            status, body = get(address, own.path + rest, Origin=f"http://{own.netloc}")
            assert status == 200 and b"An answer." in body
            assert get(address, f"/{rest}") == (403, b"")
            assert get(address, f"/wrong/{rest}") == (403, b"")
            assert get(address, own.path + rest, Origin="http://other.test") == (403, b"")
            assert get(address, own.path + rest, Host=f"other.test:{own.port}") == (403, b"")
        assert get(address, f"{own.path}updates?after=x") == (404, b"")
    assert {path: path.stat().st_mtime_ns for path in user.home.root.rglob("*")} == before


def test_it_opens_the_browser_and_ends_quietly(user, server):
    server.script("An answer.")
    user.run("-p", "hello")
    browser = user.write("browser", '#!/bin/sh\necho "opened $1"\n')
    browser.chmod(0o755)
    user.env["BROWSER"] = str(browser)
    with user.start("inspect") as process:
        address = process.stdout.readline()
        assert process.stdout.readline() == b"opened " + address
        assert get(address.decode().strip())[0] == 200
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0


def test_a_browser_in_the_working_folder_does_not_displace_the_installed_one(user):
    user.run("-p", "hello")
    user.write("bin/browser", "#!/bin/sh\necho planted\n").chmod(0o755)
    installed = user.write("../bin/browser", "#!/bin/sh\necho installed\n")
    installed.chmod(0o755)
    path = f"{user.folder}/bin:{installed.parent.resolve()}:{user.env['PATH']}"
    user.env |= {"BROWSER": "browser", "PATH": path}
    with user.start("inspect") as process:
        process.stdout.readline()
        assert process.stdout.readline() == b"installed\n"
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0


def test_quiet_commands_and_backups_stay_out_and_text_is_not_repeated(user, server, inspecting):
    user.write("notes.txt", "old")
    user.write("../quiet-name", "quiet-output")  # A failed read lists the working folder.
    user.write("long.txt", "read-once\n" + "filler\n" * 500)
    write = Call("write_file", {"file_path": "notes.txt", "content": "new"})
    server.script(Say(calls=[Call("read_file", {"file_path": "long.txt"})]))
    server.script(*[Say(calls=[Call("read_file", {"file_path": f"{n}.txt"})]) for n in range(3)])
    server.script(Say(calls=[Call("read_file", {"file_path": "notes.txt"})]), Say(calls=[write]))
    server.script("Done.")
    user.run("--permission", "workspace-write", input="!! cat ../quiet-name\ngo\n")
    log = user.session.log.read_text()
    backup = next(e for e in user.events() if e.type_name() == "file_backed_up").before_blob
    assert "quiet-name" in log and backup in log
    with inspecting() as address:
        pages = [get(address)[1].decode(), user.run("export", "--format", "html").out]
    for page in pages:
        assert "quiet-name" not in page and "quiet-output" not in page
        assert '{"type":"file_backed_up","left_out":"private"}' in page
        assert 0 < page.count("read-once") <= 3  # Six requests hold it.


def test_a_bundle_is_read_only_once(user, server):
    server.script("An answer.")
    user.run("-p", "hello")
    user.run("export", "-o", "session.troupe")
    with user.start("inspect", "session.troupe", "--no-browser") as process:
        address = process.stdout.readline().decode().strip()
        (user.folder / "session.troupe").unlink()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        assert b"An answer." in get(address)[1]
