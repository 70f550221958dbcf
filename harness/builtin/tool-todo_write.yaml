kind: standalone
body: |-
  Replace your task list, which the user sees. Use it for work of three or more steps, and keep it current.
