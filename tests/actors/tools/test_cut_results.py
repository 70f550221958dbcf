import re

from events.shell import ShellReturned
from tests.kit.server import Call, Say


async def test_the_call_in_a_cut_results_marker_reads_on_from_the_cut(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"

    def respond(request):
        results = [each["content"] for each in request.json["messages"] if each["role"] == "tool"]
        if not results:
            return Say(calls=[Call("bash_exec", {"command": "seq -f é%g 30000"})])
        query = re.search(r'recall\(query="(.*?)"\)', results[0])[1]
        return Say(calls=[Call("recall", {"query": query})]) if len(results) == 1 else "done"

    server.respond = respond
    async with user.live() as live:
        await live.say("count")
    cut, recalled = (text for role, text in user.sent() if role == "tool")
    last = int(re.search(r"(\d+)\n\[\.\.\.", cut)[1])
    assert re.findall(r"é(\d+)", recalled)[0] == str(last + 1)
    assert "left out" not in recalled


async def test_so_does_the_one_in_shell_output_and_private_output_stays_out(user, server):
    async with user.live() as live:
        await live.say("! seq -f é%g 30000", "!! seq -f hush%g 30000")
        cut = user.sent()[0][1]
        query = re.search(r'recall\(query="(.*?)"\)', cut)[1]
        private = f"shell-{user.events(ShellReturned)[1].command}"
        queries = query, "é15000", private, "hush15000"
        for lines in (["read on"], ["/clear", "read on"]):
            server.script(Say(calls=[Call("recall", {"query": each}) for each in queries]))
            await live.say(*lines)
    recalled, found, *hidden = (text for role, text in user.sent(2) if role == "tool")
    last = int(re.search(r"(\d+)\n\[\.\.\.", cut)[1])
    assert re.findall(r"é(\d+)", recalled)[0] == str(last + 1) and "é15000" in found
    assert "hush" not in "".join(hidden)
    assert all("Nothing" in text for role, text in user.sent() if role == "tool")
