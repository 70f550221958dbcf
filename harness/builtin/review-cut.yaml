kind: standalone
body: |-
  The patch's middle is left out. For each file that you have not seen, run `git diff --merge-base {base} -- FILE`, or read it. Say which you did not review. The changed files:{files}
