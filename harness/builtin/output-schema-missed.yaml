kind: standalone
body: |-
  [From troupe: that answer cannot be used: {problem}. Give it again as only JSON that fits this schema: {schema}]
