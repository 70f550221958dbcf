kind: standalone
body: |
  A hook that the user set up objects to {what}. Deal with this, then go on:
