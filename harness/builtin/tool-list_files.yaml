kind: standalone
summary: List the files under path, which is "." for the current folder.
body: >-
  List the files under path. query filters names by text or glob. Honours .gitignore.
