kind: standalone
body: |-
  [From troupe: the user had the {what} reviewed. The reviewer's findings follow.]
