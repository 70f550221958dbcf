kind: standalone
summary: Run a shell command, to run a program or to move, copy or delete files.
body: >-
  Run a bash command. Each starts in the working folder with no stdin;
  whatever it leaves running is ended. timeout is in seconds.
  background makes it a job, as for a server.
