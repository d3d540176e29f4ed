"""Timing a command and its Python call, each in a process of its own. Linux and macOS."""

import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# A child inherits the peak memory of its parent, so a small process stands between.
WATCHER = """import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
# As in a notebook, which has imported torch already.
CALLER = """import sys, time, torch, featbank, heads
started = time.perf_counter()
exec(sys.argv[1])
print(time.perf_counter() - started)"""


@dataclass(frozen=True)
class Cost:
    command_s: float
    peak_mb: float  # of the command
    call_s: float | None = None


@dataclass(frozen=True)
class Growth:
    """What a job costs on an input, and on one that is ten times as large."""

    what: str
    small: Cost
    large: Cost


def command_cost(line: str, study: Path) -> Cost:
    program, *arguments = shlex.split(line)
    code = f"from cli.main import {program}; {program}()"
    seconds, peak = _python(study, WATCHER, sys.executable, "-c", code, *arguments).split()
    return Cost(float(seconds), int(peak) / (2**20 if sys.platform == "darwin" else 2**10))


def cost(line: str, call: str, study: Path) -> Cost:
    """The command runs in `study`/cli, and the call in `study`/python."""
    found = command_cost(line, study / "cli")
    return Cost(found.command_s, found.peak_mb, float(_python(study / "python", CALLER, call)))


def _python(folder: Path, code: str, *arguments: str) -> str:
    command = [sys.executable, "-c", code, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr}")
    return done.stdout
