kind: standalone
body: "{what} If it cannot work in the sandbox, call bash_exec with outside_sandbox and a reason, but never to reach a denied file."
