kind: standalone
body: |
  [The working folder is no longer {was}. Leave that one alone, and use paths relative to the new one, whose files may differ.]
