kind: standalone
body: |-


  [From troupe: your reply was empty. Go on with the work, or give your answer.]
