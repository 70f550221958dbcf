kind: standalone
body: |-
  [Done with tools in that turn:{calls}]
