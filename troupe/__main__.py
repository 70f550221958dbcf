import sys
from pathlib import Path

# `python -m` searches the working folder first, where a confined command can write a module that
# troupe would import later on.
if not sys.flags.safe_path and Path(sys.path[0]).resolve() != Path(__file__).resolve().parents[1]:
    del sys.path[0]

from troupe import main

sys.exit(main())
