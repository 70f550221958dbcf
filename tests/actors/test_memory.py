from events.commands import CommandFinished
from store.memory.folder import Memory
from tests.kit.server import Call, Say


def memory_of(user):
    return Memory(user.home.project(user.folder))


def system_prompts(server):
    return [request.json["messages"][0]["content"] for request in server.requests]


async def test_the_tools_save_find_list_and_delete_without_asking(user, server):
    paste = memory_of(user).save_paste("a long log")
    calls = [
        Call("memory_save", {"key": "build", "value": "Run make check."}),
        Call("memory_search", {"query": "MAKE"}),
        Call("memory_list"),
        Call("memory_delete", {"key": "build"}),
        Call("memory_delete", {"key": "build"}),
        Call("memory_delete", {"key": paste}),
    ]
    server.script(*(Say(calls=[call]) for call in calls))
    async with user.live() as live:
        await live.say("go")
    assert [text for role, text in user.sent() if role == "tool"] == [
        "Saved build.",
        "--- build ---\nRun make check.",
        "build: Run make check.",
        "Deleted build.",
        "Memory has no entry build. memory_list shows the keys.",
        "Only the user can delete a paste, with /memory delete.",
    ]


async def test_the_index_changes_only_in_a_new_session_or_at_the_users_word(user, server):
    user.env["TROUPE_EFFICIENCY"] = "full"
    memory_of(user).save("tabs", "Use tabs.")
    server.script(Say(calls=[Call("memory_save", {"key": "build", "value": "Run make."})]))
    async with user.live() as live:
        await live.say("remember")
    async with user.live(resume=True) as live:
        await live.say("again", "/memory delete tabs", "and now")
    async with user.live() as live:
        await live.say("new")
    first, after_save, resumed, after_delete, new = system_prompts(server)
    assert first == after_save == resumed and first.endswith("\n- tabs: Use tabs.")
    assert after_delete == new and new.endswith(":\n- build: Run make.")


async def test_the_index_is_bounded_and_has_no_pastes(user, server):
    memory = memory_of(user)
    for number in range(45):
        memory.save(f"fact-{number}", "short")
    memory.save_paste("pasted words")
    async with user.live() as live:
        await live.say("hi")
    [prompt] = system_prompts(server)
    assert prompt.count("- fact-") == 40 and "5 older" in prompt and "pasted words" not in prompt


async def test_the_command_lists_shows_and_searches(user):
    async with user.live() as live:
        assert "empty" in await live.command("/memory")
        memory_of(user).save("two words", "Run make.\nThen rest.")
        paste = memory_of(user).save_paste("long\n" * 1000 + "end")
        assert (await live.command("/memory list")).startswith("two words ")
        assert await live.command("/memory show two words") == "Run make.\nThen rest."
        assert await live.command("/memory search REST") == "two words  Run make. Then rest."
        assert "no entry x" in await live.command("/memory delete x")
        assert (await live.command("/memory show")).startswith("Usage")
        await live.say(f"/memory show @{paste}")
        shown = live.events(CommandFinished)[-1].content
        assert user.session.blobs.get_text(shown) == "long\n" * 1000 + "end"
