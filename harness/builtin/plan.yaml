kind: standalone
body: |-
  [From troupe: the user wants a plan first. You can only look. Read what you need, then answer with the plan alone: the steps, the files that each touches, how you will check it, and any open question.]
