"""Does extraction take more memory for a long video? Linux and macOS.

python benchmarks/memory.py [options of featbank extract]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from videos import write_h264

FEATBANK = [sys.executable, "-c", "from cli.main import featbank; featbank()"]
SMALL = ["--weights", "random", "--size", "32", "--grid", "2"]


def peak_mb(minutes: int) -> float:
    with tempfile.TemporaryDirectory() as study:
        write_h264(Path(study, "videos/v.mp4"), 60 * minutes, width=320, height=240)
        process = subprocess.Popen(
            [*FEATBANK, "extract", "--study", study, *(sys.argv[1:] or SMALL)]
        )
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The extraction failed.")
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    short, long = peak_mb(2), peak_mb(120)
    print(f"Peak memory: 2 minutes {short:.0f} MB, 2 hours {long:.0f} MB, ratio {long / short:.2f}")
