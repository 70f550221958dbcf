kind: standalone
body: |-
  Review these {what}. Read any new files yourself.
