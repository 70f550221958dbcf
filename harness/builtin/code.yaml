kind: preamble-section
order: 100
summary: Match the project's style, leave no stubs, and test your change.
body: |
  Follow the project's conventions and use what it already has. Reproduce a bug first, then make the smallest change that fixes its cause, and update the callers, tests and docs that it touches. Leave no stubs or debugging code. Comments give reasons. Run the relevant tests or checks afterwards.
