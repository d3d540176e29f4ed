"""A font for users' own words in a picture."""

import logging
from collections.abc import Iterator
from pathlib import Path

from PIL import ImageFont

log = logging.getLogger(__name__)


def font_for(text: str, size: int) -> ImageFont.FreeTypeFont:
    """Matplotlib's font or, for a script that it lacks, an installed one that has every letter."""
    from matplotlib import get_data_path
    from matplotlib.ft2font import FT2Font

    usual = str(Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf"))
    wanted = {ord(letter) for letter in text if letter.isprintable()}
    for path in _candidates(usual):
        if all(map(FT2Font(path).get_char_index, wanted)):
            return ImageFont.truetype(path, size)
    log.warning("No installed font has every letter of the gestures' names. Install one that does.")
    return ImageFont.truetype(usual, size)


def _candidates(usual: str) -> Iterator[str]:
    yield usual
    from matplotlib.font_manager import fontManager  # which lists the system's fonts, slowly

    fonts = sorted(
        fontManager.ttflist, key=lambda f: (f.style != "normal", f.weight != 400, f.fname)
    )
    yield from (font.fname for font in fonts if "Last Resort" not in font.name)  # it draws boxes
