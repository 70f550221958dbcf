"""Short ways to play one round of calls through a real session."""

import subprocess

from events.questions import QuestionAsked
from tests.kit.server import Call, Say


def shell(command, **arguments):
    return Call("bash_exec", {"command": command, **arguments})


def write(name):
    return Call("write_file", {"file_path": name, "content": "text\n"})


async def play(user, *calls, keys="", interactive=True):
    """`keys` answer the questions in turn."""
    user.server.script(Say(calls=calls))
    async with user.live(interactive=interactive) as live:
        live.submit("go")
        for key in keys:
            await live.answer(key)
        await live.idle()


def results(user):
    return [text for role, text in user.sent() if role == "tool"]


def asked(user):
    return [question.detail for question in user.events(QuestionAsked)]


def git(user, *arguments):
    return subprocess.check_output(["git", *arguments], cwd=user.folder, env=user.env, text=True)


def commit_all(user):
    user.write("../.gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")
    git(user, "init", "-qb", "main")
    git(user, "add", "-A")
    git(user, "commit", "--allow-empty", "-qm", "one")
