"""The interactive terminal, in the session's own process or under `troupe attach`.

`window` paints the session and starts a `keyboard`, which routes each key: to a question
(`answers`), to an open list (`chooser`), or to the line being written (`prompt_line`, with
`completion` and `dropped`). On Enter, `sender` posts the line. `state` is what they all know of
the session.
"""
