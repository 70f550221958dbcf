kind: standalone
body: |-
  At the start: {facts}. Commands run in bash.
