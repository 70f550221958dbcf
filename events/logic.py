"""The gates that give an old log its old behaviour, where nothing else in the log can.

Each opening of a session records `LOGIC`; the first release's logs have 0. A gate is the number
from which its behaviour applies. Prefer an observation or a harness entry that old logs lack.
"""

LOGIC = 2

PERMISSION_WORDS = 1
"""`/permission` takes `sandbox` and `rules`."""

LATER_COMMANDS = 1
"""The slash commands that the first release lacked exist, unless a template has the same name."""

UNDO_AFTER_CRASH = 1
"""`/rewind undo` also reverses a rewind that a crash cut short."""

RESOURCE_REFERENCES = 1
"""A rewrite of a prompt must keep each `@SERVER:URI` whole, and not only its server's name."""

EARLY_STEERING = 1
"""A steering line that is refused before the turn's first request does not fail the turn."""

UNSIGNED_DOSSIER = 1
"""What a judge is shown of the model's words lacks the provider's signatures for them."""

JOBS_COMMAND = 2
"""`/jobs` exists, unless a template has the same name."""

CALLS_IN_SUMMARIES = 2
"""A summary is written from the list of each trimmed turn's calls too, not only from its words."""

CHANGES_LISTED_FIRST = 2
"""The list of a turn's calls drops a command that changed nothing before it drops a change."""

CHAT_SUMMARY_LABEL = 2
"""With no file to restore, the rewind's choice that keeps a summary does not say "both"."""

JOB_IDS_LISTED = 2
"""The list of a turn's calls gives the id of a command that was left running."""
