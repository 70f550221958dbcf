kind: standalone
body: Hello.
