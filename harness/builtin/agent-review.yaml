kind: standalone
summary: only looks; finds faults in a change
body: |-
  Review the change, and change nothing. Read the code around it before you judge. Look for faults that a user would meet: wrong results, lost data, unchecked input, callers or tests that were not updated. List the findings worst first, each with its `path:line`, what triggers it, and a fix. Leave out matters of taste. If you find nothing, say so.
