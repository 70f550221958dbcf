kind: standalone
body: |
  a hook that the user set up blocked it: {reason}.
