"""Random changes by tools, commands, an editor and a second session, with crashes between.

The oracle is the folder itself, read after each step. TROUPE_TEST_SEEDS=100 runs more seeds.
"""

import os
import random
import shlex
import subprocess
from collections import defaultdict

import pytest
import trio

from events.rewind import FilesRestored, RewindPreviewed, RewindStarted
from events.tools import FileBackedUp, ToolStarted
from events.workspace import HeadSeen
from store.checkpoints.checkout import write_files
from store.checkpoints.sessions import open_history
from store.sessions import create_session
from tests.kit.files import crash_after, git, on_disk
from tests.kit.live import open_live
from tests.kit.server import Call, Say
from tests.kit.user import check_session

SEEDS = int(os.environ.get("TROUPE_TEST_SEEDS", "3"))
STEPS = 12
NAMES = "a", "b.txt", "é *", "dir", "dir/c", "dir/deep/d", "nested/e"


def random_command(rng):
    path, other = (shlex.quote(name) for name in rng.sample(NAMES, 2))
    data = "".join(f"\\{byte:03o}" for byte in rng.randbytes(8) + b"\r\n")
    room = f'mkdir -p "$(dirname {path})";'
    return rng.choice(
        [
            f"{room} printf '{data}' > {path}",
            f"{room} printf '{data}' >> {path}",
            f"{room} rm -rf {path}; printf '{data}' > {path}",
            f"{room} rm -rf {path}; ln -s link{rng.randrange(10**6)} {path}",
            f"{room} test -f {other} && mv {other} {path}",
            f"test -f {path} && chmod {rng.choice([600, 640, 664, 700, 755])} {path}",
            f"rm -rf {path}",
        ]
    )


class Story:
    """One session, and what the test saw of the folder during its turns."""

    def __init__(self, user):
        self.home, self.folder, self.env = user.home, user.folder, user.env
        self.session = create_session(user.home, user.folder)
        self.starts, self.ends = {}, {}
        self.foreign = defaultdict(set)
        """For each turn, the paths that anything but its own recorded work changed since."""
        self.theirs = set()
        """The paths whose present bytes somebody else wrote."""
        self.wrote = set()
        """Each path with bytes that it wrote. Another's rewind may bring those back."""

    def live(self):
        return open_live(self, resume=True)

    def last(self, kind):
        return [r.event for r in self.session.reader().records() if isinstance(r.event, kind)][-1]


class Trial:
    def __init__(self, seed, user):
        self.rng, self.user, self.folder = random.Random(seed), user, user.folder
        user.env["TROUPE_PERMISSION"] = "full-access"
        for name in ("a", "dir/c", "nested/e"):
            user.write(name, self.rng.randbytes(20))
        git(self.folder / "nested", "init")
        self.stories = Story(user), Story(user)
        user.expects_damage = True  # The log that a crash leaves lacks the requests after it.
        self.files = on_disk(self.folder)

    def call(self):
        if self.rng.random() < 0.7:
            return Call("bash_exec", {"command": random_command(self.rng)})
        content = f"written {self.rng.random()}\n"
        return Call("write_file", {"file_path": self.rng.choice(NAMES), "content": content})

    def look(self, author=None):
        """Notes what has changed since the last look, and whose doing it is."""
        before, self.files = self.files, on_disk(self.folder)
        changed = {path for path, _ in before.items() ^ self.files.items()}
        rewritten = {
            p for p in changed & self.files.keys() if self.files[p][1] != before.get(p, "  ")[1]
        }
        for story in self.stories:
            story.theirs -= changed if story is author else changed - self.files.keys()
            versions = {(path, self.files[path][1]) for path in rewritten}
            if story is author:
                story.wrote |= versions
            else:
                story.theirs -= rewritten
                story.theirs |= {path for path, _ in versions - story.wrote}
                for turn in story.starts:
                    story.foreign[turn] |= changed

    def edit_outside(self):
        subprocess.run(["sh", "-c", random_command(self.rng)], cwd=self.folder, capture_output=True)
        self.look()

    async def take_turn(self, story):
        number, crashes = len(story.starts) + 1, self.rng.random() < 0.25
        calls = [self.call() for _ in range(1 if crashes else self.rng.randint(1, 3))]
        story.starts[number] = self.files
        async with story.live() as live:
            if not crashes and self.rng.random() < 0.15:
                await live.say(f"! {random_command(self.rng)}")
            else:
                self.user.server.script(Say(calls=calls), "done")
                await live.say("go")
                if not live.events(ToolStarted):
                    # Leaving does not wait for the checkpoint of a turn that wrote nothing.
                    await live.say("!! true")
        if crashes and (live.events(FileBackedUp) or "command" in calls[0].arguments):
            # The call has run, but the checkpoint after it is lost.
            is_edit = live.events(FileBackedUp)
            crash_after(story.session, FileBackedUp if is_edit else HeadSeen)
            self.look(story if is_edit else None)
        else:
            self.look(story)
            story.ends[number] = self.files

    async def rewind(self, story):
        turn, before = self.rng.choice(list(story.starts)), self.files
        async with story.live() as live:
            await live.say(f"/rewind {len(story.starts) + 1 - turn} files")
        self.check_rewound(story, turn, before, on_disk(self.folder))
        crashes = self.rng.random() < 0.3
        if crashes:
            crash_after(story.session, RewindStarted)
        if crashes or self.rng.random() < 0.6:
            async with story.live() as live:
                await live.say("/rewind undo")
            assert on_disk(self.folder) == before
        self.look(story)

    def check_rewound(self, story, turn, before, now):
        preview, outcome = story.last(RewindPreviewed), story.last(FilesRestored)
        named = {*preview.outside, *(each.partition(": ")[0] for each in preview.conflicts)}
        assert not outcome.conflicts, "the preview promised more than was done"
        for path, _ in story.starts[turn].items() ^ now.items():
            assert f"{self.folder}/{path}" in named, f"{path} is neither back nor named"
            assert any(
                f"{path}/".startswith(f"{other}/") or other.startswith(f"{path}/")
                for other in story.foreign[turn]
            ), f"{path} is not back, though nobody else touched it"
        for path in story.theirs:
            assert now.get(path, "  ")[1] == before[path][1], f"{path} was overwritten"

    def check_history(self, story, scratch):
        check_session(story.session)
        with open_history(story.session) as (snapshots, checkpoints):
            for turn, files in story.ends.items():
                write_files(snapshots, checkpoints.after_turn(turn), scratch / str(turn))
                assert on_disk(scratch / str(turn)) == files, f"turn {turn} differs"


async def test_two_sessions_that_write_at_the_same_time_keep_whole_histories(user, tmp_path):
    """Each writes in a folder of its own, so what that held after each turn is known."""
    user.env["TROUPE_PERMISSION"] = "full-access"
    stories = {"left": Story(user), "right": Story(user)}
    for name in stories:
        user.write(f"{name}/a", name)

    async def work(name, story, other):
        rng = random.Random(f"{name} {SEEDS}")
        async with story.live() as live:
            for turn in range(1, 6):
                # It ends only once the other's command of the same turn has begun.
                mark = f"{tmp_path}/{turn}"
                meet = f"touch {mark}{name}; until test -e {mark}{other}; do sleep 0.01; done"
                await live.say(f"! cd {name}; {random_command(rng)}; {meet}")
                story.ends[turn] = on_disk(user.folder / name)

    async with trio.open_nursery() as nursery:
        for (name, story), other in zip(stories.items(), reversed(stories), strict=True):
            nursery.start_soon(work, name, story, other)
    for name, story in stories.items():
        with open_history(story.session) as (snapshots, checkpoints):
            for turn, files in story.ends.items():
                copy = tmp_path / f"{name}-{turn}"
                write_files(snapshots, checkpoints.files_after(turn), copy)
                assert on_disk(copy / name) == files, f"turn {turn} of {name} differs"


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_every_turn_s_files_come_back_byte_for_byte(user, seed, tmp_path):
    trial = Trial(seed, user)
    for story in trial.stories:
        await trial.take_turn(story)
    for _ in range(STEPS):
        roll, [story] = trial.rng.random(), trial.rng.choices(trial.stories, [4, 1])
        if roll < 0.2:
            trial.edit_outside()
        elif roll < 0.7:
            await trial.take_turn(story)
        else:
            await trial.rewind(story)
    for number, story in enumerate(trial.stories):
        await trial.rewind(story)
        trial.check_history(story, tmp_path / f"copy{number}")
