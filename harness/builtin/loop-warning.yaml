kind: standalone
body: |-
  [From troupe: you have made the same {tool} call {count} times, with the same result. Do something else, or answer with what you know. If you go on, the turn is stopped.]
