kind: standalone
body: |-
  [From troupe: these were loaded earlier, and still apply.]
