kind: standalone
body: |-
  Read this session's hidden messages and cut results. query is an id, ID+OFFSET, or words to find.
