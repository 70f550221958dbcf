kind: standalone
body: |
  [The user took back recent changes to files, apart from {left_out}. The conversation above still describes those changes. Do not redo them unless asked.]
  {files}
