"""Names, hashes and writes that are safe on every file system."""

import errno
import hashlib
import json
import os
import re
import shutil
import socket
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from featbank.errors import FeatbankError

STAGING = ".staging"
ABANDONED_AFTER_S = 7 * 24 * 3600


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(*parts: object) -> str:
    """A hash of plain values that is the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def sealed(record: dict[str, Any]) -> dict[str, Any]:
    """A record with a checksum, since JSON with a flipped bit is often still JSON."""
    plain: dict[str, Any] = json.loads(json.dumps(record))
    plain.pop("checksum", None)
    return plain | {"checksum": digest(plain)[:16]}


def is_intact(record: dict[str, Any]) -> bool:
    return "checksum" not in record or record["checksum"] == sealed(record)["checksum"]


def seed_of(*parts: object) -> int:
    return int(digest(*parts)[:15], 16)


def slug(name: str) -> str:
    """Something like `name` that is safe in a path. Different names may share it."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-_")[:48] or "x"


def safe_key(name: str) -> str:
    """A path component for `name` alone, also where letter case is ignored."""
    return f"{slug(name)}-{digest(name)[:10]}"


def check_name(kind: str, name: str) -> str:
    if not re.fullmatch(r"\w([\w.+-]{0,148}\w)?", name):
        raise FeatbankError(
            f"'{name}' cannot name a {kind}. Use up to 150 letters, digits and underscores, "
            "with . + or - between them."
        )
    return name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield draft
        _sync(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


@contextmanager
def staging(root: Path) -> Iterator[Path]:
    """A private folder under `root`, in which to build something for `publish`.

    It is locked while in use. What a killed process left is unlocked, and is cleared here.
    Some shared file systems show a lock only to its own host, so another host's must also be old.
    """
    area = root / STAGING
    area.mkdir(parents=True, exist_ok=True)
    host = digest(socket.gethostname())[:8]
    folder = area / f"{host}-{uuid.uuid4().hex[:24]}"
    lock = FileLock(folder.with_suffix(".lock"))
    with folder_lock(root):
        for other in area.glob("*.lock"):
            with suppress(Timeout, FileNotFoundError):
                age_s = time.time() - other.stat().st_mtime
                if other.name.startswith(host) or age_s > ABANDONED_AFTER_S:
                    with FileLock(other, timeout=0):
                        shutil.rmtree(other.with_suffix(""), ignore_errors=True)
                    other.unlink(missing_ok=True)
        lock.acquire()
    try:
        (folder / "new").mkdir(parents=True)
        yield folder / "new"
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        with folder_lock(root):
            lock.release()
            folder.with_suffix(".lock").unlink(missing_ok=True)


def publish(staged: Path, target: Path, *, replace: bool | Callable[[], bool] = True) -> None:
    """Move a staged folder to `target` in one step, once its files are on the disk.

    `replace` says whether to, if something is there. A function is asked at the last moment.
    """
    for path in staged.rglob("*"):
        if path.is_file():
            _sync(path)
    with folder_lock(staged.parents[2]):
        if target.exists():
            if not (replace() if callable(replace) else replace):
                return
            target.rename(staged.with_name("old"))
        try:
            staged.rename(target)
        except OSError as error:  # a host that does not see our lock may have come first
            if replace is True or error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise


def discard(target: Path, root: Path) -> None:
    """Delete a folder under `root` so that no part of it stays in view."""
    with staging(root) as staged, suppress(FileNotFoundError):  # another process was faster
        target.rename(staged.with_name("old"))


def folder_lock(root: Path) -> FileLock:
    """The lock that processes hold for short changes under `root`."""
    (root / STAGING).mkdir(parents=True, exist_ok=True)
    return FileLock(root / STAGING / "folder")


def _sync(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def locate(folder: Path, study: Path) -> str:
    """Relative where the folder moves with the study."""
    folder, study = folder.resolve(), study.resolve()
    return (folder.relative_to(study) if folder.is_relative_to(study) else folder).as_posix()
