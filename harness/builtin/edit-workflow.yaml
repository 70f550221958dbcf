kind: preamble-section
order: 140
summary: Read a file before you edit it.
body: |
  Read a file, then change it with `edit_file`, quoting just enough of its exact text to be unique. Keep `write_file` for new files and full rewrites.
