"""Commands that can outlive the call that started them. They end with the tool runner."""

import math
import secrets
from collections.abc import Awaitable, Callable

import trio

from actors.tools.base import Output, ToolError
from actors.world.capture import Capture
from actors.world.process import describe_status
from events.text import one_line
from events.units import format_bytes, format_duration

RUNNING_LIMIT = 16
KEPT_LIMIT = 32
_UNREAD_KEPT_BYTES = 128 * 1024
_COMMAND_COLUMNS = 120
_NOTES_LIMIT = 8

Stream = Callable[[bytes], None]


class Job:
    def __init__(self, command: str, timeout_s: float, agent: int = 0) -> None:
        # The id is random because, after a resume, the conversation still names earlier jobs.
        self.id = f"job-{secrets.token_hex(3)}"
        self.command, self.agent = command, agent
        self._started = trio.current_time()
        self._timeout_s = timeout_s
        self._scope = trio.move_on_at(self._started + (timeout_s or math.inf))
        self.ended = trio.Event()
        self._ending = Output("[Killed.]")
        self._is_killed = False
        self._unread = Capture(_UNREAD_KEPT_BYTES)
        self._follower: Stream | None = None
        self._notes: list[str] = []

    @property
    def is_running(self) -> bool:
        return not self.ended.is_set()

    def result(self, if_successful: str = "") -> Output:
        ending = Output(f"[{self.id} is still running.]") if self.is_running else self._ending
        lines = (*self._notes, ending.text or if_successful)
        return Output("\n".join(filter(None, lines)), ending.failed)

    def add_note(self, note: str) -> None:
        """It goes with the result, since in the midst of long output it could be cut out."""
        if note not in self._notes and len(self._notes) < _NOTES_LIMIT:
            self._notes.append(note)

    def describe(self) -> str:
        state = self._ending.text.strip("[.]") or "Exit code 0"
        if self.is_running:
            state = f"Running for {format_duration(int(trio.current_time() - self._started))}"
        unread = format_bytes(self._unread.size_bytes)
        return f"{self.id} · {state} · {unread} unread · {one_line(self.command, _COMMAND_COLUMNS)}"

    async def run(self, work: Callable[[Stream], Awaitable[int]]) -> None:
        try:
            with self._scope:
                status = await work(self._take)
                self._ending = Output(describe_status(status), failed=status != 0)
            if self._scope.cancelled_caught and not self._is_killed:
                elapsed_s = trio.current_time() - self._started
                self._ending = Output(
                    f"[Stopped after {elapsed_s:.1f} s: the timeout is {self._timeout_s:g} s.]",
                    failed=True,
                )
        except ToolError as error:
            self._ending = Output(str(error), failed=True)
        finally:
            self.ended.set()

    def lift_timeout(self) -> None:
        self._scope.deadline = math.inf

    async def follow(self, stream: Stream) -> None:
        """Gives what nobody has read yet, then output as it comes, until the job has ended."""
        stream(self._unread.full().encode())
        self._unread, self._follower = Capture(_UNREAD_KEPT_BYTES), stream
        try:
            await self.ended.wait()
        finally:
            self._follower = None

    def kill(self) -> None:
        self._is_killed = True
        self._scope.cancel()

    async def kill_and_follow(self, stream: Stream) -> None:
        """Ending a process takes a bounded time, so this waits for it even when cancelled."""
        self.kill()
        with trio.CancelScope(shield=True):
            await self.follow(stream)

    def _take(self, data: bytes) -> None:
        (self._follower or self._unread.feed)(data)


class Jobs:
    """The background jobs, oldest first."""

    def __init__(self) -> None:
        self.by_id: dict[str, Job] = {}

    @property
    def running(self) -> int:
        return sum(job.is_running for job in self.by_id.values())

    @property
    def is_full(self) -> bool:
        return self.running >= RUNNING_LIMIT

    def add(self, job: Job) -> None:
        if len(self.by_id) >= KEPT_LIMIT:
            del self.by_id[next(old.id for old in self.by_id.values() if not old.is_running)]
        self.by_id[job.id] = job

    def kill_those_of(self, agent: int) -> None:
        for job in self.by_id.values():
            if agent and job.agent == agent:
                job.kill()

    def describe(self) -> str:
        return "\n".join(job.describe() for job in self.by_id.values()) or "There are no jobs."

    def find(self, job_id: str) -> Job:
        if job := self.by_id.get(job_id.strip()):
            return job
        known = f"The jobs are: {', '.join(self.by_id)}." if self.by_id else "There are none."
        raise ToolError(f"There is no job {job_id!r}; jobs end when troupe exits. {known}")
