kind: standalone
body: |-
  [From troupe: that turn's calls. `recall` with an #id gives the result.{calls}]
