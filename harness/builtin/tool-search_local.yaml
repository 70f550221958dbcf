kind: standalone
summary: Find which files contain a text.
body: >-
  Find query, text or a regex, in the files under path that fit glob.
  Lower case matches any case. context adds lines around. Honours .gitignore.
