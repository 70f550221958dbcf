kind: standalone
body: "This created {paths}, which is now read-only. The user was told."
