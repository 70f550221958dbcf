import re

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
