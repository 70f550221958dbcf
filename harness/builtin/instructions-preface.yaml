kind: standalone
body: >-
  Follow the instructions from {path}, below. A deeper folder's win over a higher one's, and the user's words over both.
