kind: standalone
summary: Replace old_string with new_string inside a file that you have read.
body: >-
  Replace old_string, copied without line numbers, with new_string in a file.
  It must match once unless replace_all. Or give edits: all are made, in order, or none.
