"""Kill extraction at random moments, and check every row that is left.

    python -m tests.kills [KILLS]

`make test` runs a few kills; this runs 100.
"""

import sys
import tempfile
from pathlib import Path

from tests.processes import kill_loop

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        counts = kill_loop(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 100)
    print(f"{counts.total()} kills, no wrong row. Kills by videos left: {sorted(counts.items())}")
