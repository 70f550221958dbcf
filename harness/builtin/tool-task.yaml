kind: standalone
body: |-
  Have a sub-agent do a self-contained job and return its answer. It sees only prompt. Calls in one round run side by side. agent is one of:
