kind: standalone
body: |-
  After this turn you keep only your answer and a list of your calls. Put in the answer what a follow-up will need.
