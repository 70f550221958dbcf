kind: standalone
body: |
  [The user rewound later turns and their changes to files, apart from {left_out}. These things stayed, so look before you rely on them:]
  {files}
