"""`/jobs`, with which the user sees and ends the model's background jobs."""

from actors.tools.jobs import Jobs
from events.commands import CommandFinished, CommandIssued


async def answer_jobs(command: CommandIssued, jobs: Jobs) -> CommandFinished:
    match command.words:
        case []:
            return command.finish(jobs.describe())
        case ["kill", typed]:
            start = f"job-{typed.removeprefix('job-')}"
            found = [j for j in jobs.by_id.values() if j.is_running and j.id.startswith(start)]
            if len(found) != 1:
                how_many = "More than one" if found else "No"
                return command.fail(f"{how_many} running job matches `{typed}`. /jobs lists them.")
            job = found[0]
            job.add_note("[The user ended this job.]")  # Or the model might start it again.
            job.kill()
            await job.ended.wait()
            return command.finish(f"Ended {job.id}.")
    return command.fail_with_usage()
