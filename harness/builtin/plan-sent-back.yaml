kind: standalone
body: |-
  [From troupe: the user sent the plan back. You can still only look. Answer with the whole plan, revised as they ask:]
