kind: standalone
body: |-


  [From troupe: a program reads your final answer in this turn. Use tools as needed, then answer with only JSON that fits this schema: {schema}]
