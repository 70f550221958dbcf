kind: standalone
summary: It runs in a sandbox that writes only to the folder.
body: >-
  It runs in a sandbox: only the folder and $TMPDIR are writable, and home is hidden.
  The user is asked for network hosts, git writes, and outside_sandbox (a last resort; give a reason).
