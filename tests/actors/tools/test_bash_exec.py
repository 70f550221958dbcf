import re
import shutil
import subprocess
import sys

import pytest
import trio
from msgspec.structs import replace

from actors.tools.base import ToolError
from actors.tools.jobs import KEPT_LIMIT, RUNNING_LIMIT, Jobs
from actors.world.tasks import Tasks
from tests.actors.tools.bench import Bench
from tests.actors.tools.sessions import shell
from tests.kit.processes import is_running
from tests.kit.server import Call, Say


@pytest.fixture
async def bench(tmp_path, nursery):
    bench = Bench(tmp_path / "work")
    bench.context = replace(
        bench.context, resources=replace(bench.context.resources, tasks=Tasks(nursery))
    )
    return bench


async def until(condition):
    with trio.fail_after(30):
        while not condition():
            await trio.sleep(0.02)


async def start_job(bench, command, **arguments):
    output = await bench.call("bash_exec", command=command, background=True, **arguments)
    return re.search(r"job-\w+", output.text)[0]


async def test_gives_both_streams_in_order_and_the_exit_code(bench):
    output = await bench.call("bash_exec", command="pwd; printf oops >&2; exit 3")
    assert bench.capture.full() + output.text == f"{bench.folder}\noops[Exit code 3.]"
    assert output.failed


async def test_nothing_waits_for_a_person(bench, monkeypatch):
    monkeypatch.setenv("EDITOR", "vi")
    command = """cat; cat /dev/tty || echo no-terminal; git init -q
        git -c user.name=a -c user.email=a@example.org commit --allow-empty || echo no-editor
        git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m logged
        git -c core.pager=less --paginate log"""
    output = await bench.call("bash_exec", command=command, timeout=30)
    assert not output.failed
    assert {"no-terminal", "no-editor", "logged"} <= set(bench.capture.full().split())


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
async def test_npm_does_not_look_for_updates(bench):
    command = "HOME=$PWD npm config get update-notifier --offline"
    await bench.call("bash_exec", command=command)
    assert bench.capture.full().split() == ["false"]


async def test_a_timeout_keeps_the_output(bench, mock_clock):
    async def time_out():
        await until(lambda: bench.capture.size_bytes)
        mock_clock.jump(600)

    mock_clock.rate = 1
    command = "sleep 90 & a=$!; sleep 90 & echo phase-one $a $!; wait"
    async with trio.open_nursery() as nursery:
        nursery.start_soon(time_out)
        output = await bench.call("bash_exec", command=command, timeout=600)
    said, *pids = bench.capture.full().split()[:3]
    assert said == "phase-one" and not any(map(is_running, pids))
    assert output.failed
    assert "Stopped after 6" in output.text and "timeout is 600 s" in output.text


async def test_ends_with_the_shell_and_takes_its_children_along(bench):
    await bench.call("bash_exec", command="sleep 90 & echo $!; set -m; sleep 90 & echo $!")
    pids = bench.capture.full().split()
    assert len(pids) == 2 and not any(map(is_running, pids))


async def test_cancelling_kills_what_ignores_signals(bench):
    command = "trap '' INT TERM; sleep 90 & echo $$ $!; wait"
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: bench.call("bash_exec", command=command))
        await until(lambda: bench.capture.size_bytes)
        nursery.cancel_scope.cancel()
    assert not any(map(is_running, bench.capture.full().split()))


async def test_a_command_does_not_outlive_a_killed_parent():
    script = """import os, trio
from actors.world.process import run_process
command = ["sh", "-c", "sleep 90 & echo $!; wait"]
trio.run(run_process, command, ".", os.environ, lambda data: os.write(1, data))"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        pid = parent.stdout.readline()
        assert is_running(pid)
        parent.kill()
    await until(lambda: not is_running(pid))


async def test_an_overlong_command_is_explained(bench):
    output = await bench.call("bash_exec", command=": " + "x" * 3_000_000)
    assert output.failed and "too long" in output.text


@pytest.mark.parametrize(
    ("command", "harmless", "inside"),
    [
        ("ls -la src && git status -sb 2>&1", True, True),
        ("ls ..", True, False),
        ("pwd; ls out", True, False),
        ("ls; git log -3 --oneline", True, False),
        ("ls; touch x", False, False),
        ("ls > x", False, False),
    ],
)
async def test_plans_judge_every_part(bench, command, harmless, inside):
    (bench.folder / "out").symlink_to("..")
    plan = await bench.inspect("bash_exec", command=command)
    assert (plan.harmless, plan.inside) == (harmless, inside)


async def test_a_free_git_status_runs_no_hook(bench):
    await bench.call("bash_exec", command="git init -q; git config core.fsmonitor 'touch ran'")
    assert not (await bench.call("bash_exec", command="git status")).failed
    assert not (bench.folder / "ran").exists()


async def test_each_wait_gives_new_output_and_a_cancelled_one_leaves_the_job(bench):
    job = await start_job(bench, "echo one; until [ -e go ]; do sleep 0.02; done; echo two; exit 4")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: bench.call("bash_job_wait", job_id=job))
        await until(lambda: bench.capture.size_bytes)
        nursery.cancel_scope.cancel()
    assert "still running" in (await bench.call("bash_job_wait", job_id=job, timeout=0)).text
    bench.put("go", "")
    assert (await bench.call("bash_job_wait", job_id=job)).text == "[Exit code 4.]"
    assert bench.capture.full() == "one\ntwo\n"
    assert f"{job} · Exit code 4" in (await bench.call("bash_job_list")).text


async def test_killing_a_job_ends_its_group_and_gives_its_output(bench):
    job = await start_job(bench, "sleep 90 & echo $$ $!; touch ready; wait")
    await until((bench.folder / "ready").exists)
    assert (await bench.call("bash_job_kill", job_id=job)).text == "[Killed.]"
    pids = bench.capture.full().split()
    assert len(pids) == 2 and not any(map(is_running, pids))
    assert "already ended" in (await bench.call("bash_job_kill", job_id=job)).text
    with pytest.raises(ToolError, match=f"no job 'job-1'.*{job}"):
        await bench.call("bash_job_wait", job_id="job-1")


async def test_a_job_keeps_its_timeout(bench):
    job = await start_job(bench, "sleep 90", timeout=0.05)
    assert "the timeout is 0.05 s" in (await bench.call("bash_job_wait", job_id=job)).text


async def test_jobs_are_bounded_in_number(bench):
    oldest = await start_job(bench, "sleep 90")
    for _ in range(KEPT_LIMIT):
        await bench.call("bash_job_wait", job_id=await start_job(bench, "true"))
    jobs = bench.context.resources.of(Jobs).by_id
    assert len(jobs) == KEPT_LIMIT and oldest in jobs
    for _ in range(RUNNING_LIMIT - 1):
        await start_job(bench, "sleep 90")
    with pytest.raises(ToolError, match="limit"):
        await start_job(bench, "sleep 90")


async def test_the_user_lists_and_ends_a_job_and_the_model_learns_of_it(user, server):
    user.env["TROUPE_PERMISSION"] = "full-access"
    server.script(Say(calls=[shell("sleep 600", background=True)]), "Started.")
    async with user.live() as live:
        assert await live.command("/jobs") == "There are no jobs."
        await live.say("go")
        job, state, _, command = (await live.command("/jobs")).split(" · ")
        assert state.startswith("Running") and command == "sleep 600"
        assert "No running job matches" in await live.command("/jobs kill x")
        assert "Usage" in await live.command("/jobs kill")
        assert await live.command(f"/jobs kill {job[4:7]}") == f"Ended {job}."
        server.script(Say(calls=[Call("bash_job_wait", {"job_id": job})]), "Gone.")
        await live.say("is it up?")
    assert user.sent()[-1][1] == "[The user ended this job.]\n[Killed.]"


async def test_a_log_from_before_the_jobs_command_replays_with_its_refusal(user, monkeypatch):
    monkeypatch.setattr("actors.stage.LOGIC", 1)
    async with user.live() as live:
        assert "There is no command /jobs" in await live.command("/jobs")
