kind: standalone
body: |
  [If this is a server, your later commands can reach it. On Linux the user's browser cannot, unless it runs with outside_sandbox.]
