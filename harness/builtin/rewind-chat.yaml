kind: standalone
body: |
  [The user removed later turns from this conversation, but kept what they did to the files. Read a file again before you rely on it.]
  {files}
