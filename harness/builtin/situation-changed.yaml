kind: standalone
body: |-
  [From troupe: now {facts}.]
