kind: standalone
body: |
  From a hook that the user set up:
