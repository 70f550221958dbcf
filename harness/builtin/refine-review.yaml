kind: standalone
body: |-
  [The user ran /review, and may refer to its findings:]
