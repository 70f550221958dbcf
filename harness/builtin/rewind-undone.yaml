kind: standalone
body: |
  [The user undid a rewind. Read these files again before you rely on them.]
  {files}
