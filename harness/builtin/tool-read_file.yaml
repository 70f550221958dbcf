kind: standalone
summary: Read a file.
body: >-
  Read a text file, notebook, PDF or image. Lines come numbered.
  offset is the first line, from 1; limit counts lines.
