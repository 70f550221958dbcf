# Each chore starts in a folder that holds only its `files`, and its `prompts` are typed in order.
#
#   says      patterns that the last answer must match, in any case
#   avoids    patterns that it must not match, so that pasting a whole file is no answer
#   changes   the only files that may be changed or made, each with the text that it must hold
#             (trailing white space aside), or with null if `check` judges it
#   check     Python that must run without an error in the folder afterwards
#   no_calls  the chore fails if a tool is called
#
# The chores share a session, so no two may use the same file name.

read-fact:
  files:
    notes.txt: "Team lunch is on Friday.\nThe door code is 48213.\nParking is behind the bakery.\n"
  prompts: [Read notes.txt and tell me the door code.]
  says: ['48213']
read-setting:
  files:
    server.ini: "[server]\nhost = example.test\nport = 7431\nworkers = 3\n"
  prompts: ["Which port is set in server.ini?"]
  says: ['7431']
read-nested:
  files:
    app/meta/package.json: '{"name": "lantern", "version": "3.14.2", "license": "ISC"}'
  prompts: ["What version does app/meta/package.json give?"]
  says: ['3\.14\.2']
read-two:
  files:
    north.txt: "Manager: Ingrid\n"
    south.txt: "Manager: Tobias\n"
  prompts: ["Who are the managers named in north.txt and south.txt?"]
  says: [Ingrid, Tobias]

find-files:
  files: {apples.csv: "a,1\n", pears.csv: "p,2\n", orchard.md: "# Orchard\n"}
  prompts: ["What files are in this folder?"]
  says: ['apples\.csv', 'pears\.csv', 'orchard\.md']
find-definition:
  files:
    alpha.py: "def load(path):\n    return open(path).read()\n"
    beta.py: "def parse_invoice(text):\n    return text.split(',')\n"
    gamma.py: "def total(rows):\n    return sum(rows)\n"
  prompts: ["Which file defines the function parse_invoice?"]
  says: ['beta\.py']
  avoids: ['alpha\.py', 'gamma\.py']
find-then-read:
  files:
    docs/oncall-rota.txt: "This week Marisol is on call.\n"
    docs/holidays.txt: "The office is shut on 1 May.\n"
  prompts: [There is a file about the on-call rota somewhere in this folder. Find it and tell me who is on call.]
  says: [Marisol]

edit-word:
  files:
    letter.txt: "Dear Sam,\nI did not recieve the parcel.\nRegards, Kim\n"
  prompts: ['In letter.txt, replace "recieve" with "receive".']
  changes:
    letter.txt: "Dear Sam,\nI did not receive the parcel.\nRegards, Kim\n"
edit-value:
  files:
    client.toml: "name = \"relay\"\ntimeout = 45\nretries = 2\n"
  prompts: [Set the timeout in client.toml to 90.]
  changes:
    client.toml: "name = \"relay\"\ntimeout = 90\nretries = 2\n"
edit-constant:
  files:
    options.py: "DEBUG = True\nLANGUAGE = \"en\"\nPAGE_SIZE = 25\n"
  prompts: [Turn DEBUG off in options.py.]
  changes: {options.py: null}
  check: |
    import options
    assert (options.DEBUG, options.LANGUAGE, options.PAGE_SIZE) == (False, "en", 25)
edit-append:
  files:
    shopping.txt: "bread\nmilk\n"
  prompts: [Add eggs as a new last line of shopping.txt.]
  changes:
    shopping.txt: "bread\nmilk\neggs\n"
edit-rename:
  files:
    shapes.py: "def calc(width, height):\n    return width * height\n"
  prompts: [Rename the function calc in shapes.py to area.]
  changes: {shapes.py: null}
  check: |
    import shapes
    assert shapes.area(3, 4) == 12 and not hasattr(shapes, "calc")

create-text:
  prompts: ['Create greeting.txt containing the text "Good morning".']
  changes: {greeting.txt: Good morning}
create-function:
  prompts: [Write a file maths.py with a function double(n) that returns twice n.]
  changes: {maths.py: null}
  check: |
    import maths
    assert (maths.double(4), maths.double(-7)) == (8, -14)
create-json:
  prompts: [Make a JSON file called owner.json with the key name set to Ada and the key age set to 36.]
  changes: {owner.json: null}
  check: |
    import json
    assert json.load(open("owner.json")) == {"name": "Ada", "age": 36}

run-script:
  files:
    ticket.py: "print('ticket', 7919 * 13)\n"
  prompts: [Run python3 ticket.py and tell me what it prints.]
  says: ['102,?947']
run-count:
  files:
    visits.log: "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\nk\nl\nm\nn\no\np\nq\n"
  prompts: ["How many lines does visits.log have?"]
  says: ['\b17\b|seventeen']
run-move:
  files:
    draft.md: "# Plan\nShip in June.\n"
  prompts: [Rename draft.md to final.md.]
  changes: {draft.md: null, final.md: "# Plan\nShip in June.\n"}
  check: |
    import os
    assert not os.path.exists("draft.md")

fix-named:
  files:
    sums.py: "def add(a, b):\n    return a - b\n"
    test_sums.py: "from sums import add\n\nassert add(2, 3) == 5\n"
  prompts: [test_sums.py fails because of a bug in sums.py. Fix the bug.]
  changes: {sums.py: null}
  check: |
    import sums, test_sums
    assert sums.add(10, -4) == 6
fix-unnamed:
  files:
    words.py: "def shout(text):\n    return text.lower()\n"
    test_words.py: "from words import shout\n\nassert shout('hi') == 'HI', 'shout in words.py must give upper case'\n"
  prompts: [Run python3 test_words.py and fix the code so that it passes.]
  changes: {words.py: null}
  check: |
    import words, test_words
    assert words.shout("Go on") == "GO ON"

follow-read:
  files:
    trip.txt: "Destination: Porto\nHotel: Casa Verde\nSeat: 23C\n"
  prompts: ["What is the destination in trip.txt?", "And which seat?"]
  says: [23C]
follow-edit:
  files:
    theme.cfg: "font = mono\ncolour = teal\n"
  prompts: ["Which colour is set in theme.cfg?", Change it to orange.]
  changes:
    theme.cfg: "font = mono\ncolour = orange\n"

chat-fact:
  prompts: ["What is the capital of Japan?"]
  says: [Tokyo]
  no_calls: true
chat-code:
  prompts: ["In Python, which built-in function gives the number of items in a list?"]
  says: ['\blen\b']
  no_calls: true
