kind: standalone
body: |
  [A rewind of these files was interrupted, so each may be in either state. Read them again before you rely on them.]
  {files}
