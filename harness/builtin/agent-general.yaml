kind: standalone
summary: can also edit and run
body: |-
  Carry out the task, and check the result. Other agents may be working in the same folder, so touch only the files that your task needs. Answer with what you changed, how you checked it, and what is left.
