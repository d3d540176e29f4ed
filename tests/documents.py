"""Comparison documents for tests, and a study in which every name is awkward."""

import json
import os

import featbank
from featbank.text import format_table
from tests.helpers import TINY, colour_frames, write, write_video

AWKWARD = ["<b>", "=1+1", "a_b & 50%", "$x$", "[red]"]
VIDEOS = [name for name in AWKWARD if os.name != "nt" or "<" not in name]
TASK = "_</script>$\\oops{$|"
HEAD = 'features = "resnet18"\nsteps = 5\n'


def document(root, toml, name="paper"):
    """The block's first line is line 4."""
    return write(root / f"{name}.md", f"# Title\nBefore.\n```comparison\n{toml}\n```\nAfter.\n")


def models(*settings):
    return "".join(f"[[model]]\n{lines}\n" for lines in settings)


def awkward_study(root):
    """Gives the study's document. Gestures, videos, subjects and models all have these names."""
    for number, video in enumerate(VIDEOS):
        colours = ["red", "green", "blue", "red", "green"]
        write_video(root / "videos" / f"{video}.mkv", colour_frames(number, colours, 4))
        rows = [(4 * n, 4 * n + 4, gesture) for n, gesture in enumerate(AWKWARD)]
        write(root / "labels" / f"{video}.csv", format_table([("start", "end", "label"), *rows]))
    trials = [(video, video, TASK) for video in VIDEOS]
    write(root / "trials.csv", format_table([("video", "subject", "task"), *trials]))
    featbank.extract("resnet18", study=root, **TINY)
    named = [f"name = {json.dumps(name)}\nsteps = {2 + 4 * n}" for n, name in enumerate(AWKWARD)]
    named[0] += "\nannot = [1, 0.5]"
    toml = 'features = "resnet18"\nhead = "linear"\nsplit = "2fold"\n' + models(*named)
    path = document(root, toml + '[[published]]\nname = "<b>"\nsource = "$x$"\naccuracy = 50')
    prose = '<img src="away.png"> ![a picture](away.png) <script>oops()</script>\n'
    return write(path, path.read_text(encoding="utf-8") + prose)
