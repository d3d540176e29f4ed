"""Room in the frame cache, shared between processes."""

import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from featbank.files import STAGING, folder_lock, staging

SPARE_BYTES = 10**9  # of the disk, which the cache leaves free
STALLED_S = 3600  # then a draft is taken for that of a killed job on another node


@contextmanager
def reserved(
    folder: Path, size: int, limit: float, keep: Collection[str], unused_s: float
) -> Iterator[Path | None]:
    """A draft that may grow to `size` bytes, or None. A killed process's claim lapses.

    Files that are not to `keep` and have lain `unused_s` give way, if that makes room enough.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # the videos may be private
    (folder / ".gitignore").write_text("*\n")
    with staging(folder) as staged:
        draft = staged / f"{size}.draft"
        with folder_lock(folder):
            if fits := _make_room(folder, size, limit, keep, time.time() - unused_s):
                draft.touch()
        yield draft if fits else None


def _make_room(folder: Path, size: int, limit: float, keep: Collection[str], old: float) -> bool:
    promised, unwritten = size, size
    for draft in folder.glob(f"{STAGING}/*/*/*.draft"):  # before the files, which they become
        with suppress(FileNotFoundError):
            if time.time() - (stat := draft.stat()).st_mtime > STALLED_S:
                draft.unlink()
            else:
                promised += int(draft.stem)
                unwritten += int(draft.stem) - stat.st_size
    files = {path: path.stat() for path in folder.glob("*.rgb")}
    lacking = max(
        promised + sum(stat.st_size for stat in files.values()) - limit,
        unwritten + SPARE_BYTES - shutil.disk_usage(folder).free,
    )
    leaving = []
    for path in sorted(files, key=lambda path: files[path].st_mtime):
        if lacking > 0 and path.name.split(".")[0] not in keep and files[path].st_mtime <= old:
            leaving.append(path)
            lacking -= files[path].st_size
    if lacking > 0:
        return False
    for path in leaving:
        path.unlink(missing_ok=True)
    return True
