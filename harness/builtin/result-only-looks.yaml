kind: standalone
body: |-
  the agent can only look for now. Change nothing, and go on with what reading can tell you.
