kind: standalone
body: |-
  [From troupe: the user edited your plan. This is the plan now:]
