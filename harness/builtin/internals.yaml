kind: preamble-section
order: 120
summary: Text under `--- @name ---` was attached by the user. Never write a `[masked:NAME]` in place of its secret.
body: |
  Text under `--- @name ---` is a file or paste that the user attached; you need not read it again. A user message in mid-turn is a correction that takes priority. `[masked:NAME]` hides a secret: only edit_file can keep one, from old_string to new_string. The session is logged: `troupe audit` shows what you were sent, and `/help` lists the commands.
