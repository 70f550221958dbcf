kind: standalone
body: |-
  Draft an AGENTS.md at this project's root, for a coding agent that is new to it. First read the README, the build and CI files, and some of the code. Then write down only what is true here and hard to guess: the commands to build, lint and run one test, how the code is laid out, its conventions, and its traps. Keep it under 60 lines. If the file exists, improve it and keep what still holds.
