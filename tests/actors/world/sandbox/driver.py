"""Holds a sandbox in a process of its own, so that a test can choose its user, or kill it."""

import json
import os
import sys
from pathlib import Path

import trio

from actors.world.sandbox.session import Access, Sandbox
from store.config.deny import DenyList


async def run(sandbox, command, confinement="folder", read=(), write=(), deny=()):
    access = Access(tuple(read), tuple(write), DenyList(deny, Path.cwd(), os.environ["HOME"]))
    output = bytearray()
    status = await sandbox.run(
        ["bash", "-c", command], confinement, access, os.environ, output.extend
    )
    text = output.decode()
    explained = sandbox.explain_failure(text, confinement) if status else ""
    return {"status": status, "out": text, "created": sandbox.take_created(), "why": explained}


async def main():
    sandbox = Sandbox(Path.cwd(), Path(os.environ["TROUPE_HOME"]), os.environ)
    print(json.dumps((await sandbox.probe()).problem), flush=True)
    async with trio.open_nursery() as jobs:
        while line := await trio.to_thread.run_sync(sys.stdin.readline):
            request = json.loads(line)
            if request.pop("background", False):
                jobs.start_soon(lambda request=request: run(sandbox, **request))
                print("{}", flush=True)
            else:
                print(json.dumps(await run(sandbox, **request)), flush=True)
        jobs.cancel_scope.cancel()
    sandbox.close()


if __name__ == "__main__":
    trio.run(main)
