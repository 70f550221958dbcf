kind: standalone
body: |
  [The sandbox's proxy did not carry a connection to {target}: {reason}]
