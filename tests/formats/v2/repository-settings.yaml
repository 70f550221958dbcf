hooks:
  Stop:
    - hooks: [{type: command, command: "true"}]
