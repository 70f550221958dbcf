# No colour, and ASCII only. Every other theme builds on this one, which lists all the roles.
ascii: true

# The conversation
prompt: bold
user: bold
paste: underline
muted: dim
selected: bold
accent: bold
tool: bold
ok: ""
warning: bold
error: bold
question: bold
thinking: dim

# Diffs
added: ""
removed: ""
added-line: ""
removed-line: ""
added-word: underline
removed-word: underline
hunk: dim

# Markdown
heading: bold
subheading: bold
strong: bold
emphasis: italic
strike: strike
code: ""
link: underline
url: dim
bullet: ""
quote: italic
border: dim
label: dim

# Highlighted code
keyword: ""
string: ""
number: ""
comment: ""
function: ""
type: ""
builtin: ""
property: ""
