"""Facts about a study's videos, remembered until a file changes."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from featbank.errors import VideoError
from featbank.files import digest, is_intact, sealed, write_whole
from featbank.progress import progress
from featbank.video.facts import Reading, VideoFacts
from featbank.video.parts import parts_of

READERS = 4
Video = tuple[Path, Reading]


def index_videos(
    videos: Mapping[str, Video], cache: Path
) -> tuple[dict[str, VideoFacts], dict[str, str]]:
    """The facts of each readable video, and the problem of each other one, by name."""
    known, problems, stamps = _remembered(cache), {}, {}
    for name, video in videos.items():
        try:
            stamps[name] = _stamp(*video)
        except (VideoError, OSError) as error:
            problems[name] = _problem(video[0], error)
    unknown = [name for name in stamps if known.get(name, {}).get("stamp") != stamps[name]]
    if unknown:
        found = _probe_all([videos[name] for name in unknown])
        for name, facts in zip(unknown, found, strict=True):
            if isinstance(facts, str):
                problems[name] = facts
            else:
                known[name] = facts.to_json() | {"stamp": stamps[name]}
        with suppress(OSError):  # a read-only study is only slower
            write_whole(cache, json.dumps(sealed({"videos": known})))
    good = {name: VideoFacts.from_json(known[name]) for name in videos if name not in problems}
    return good, problems


def _remembered(cache: Path) -> dict[str, dict[str, Any]]:
    try:
        record = dict(json.loads(cache.read_bytes()))
        return dict(record["videos"]) if is_intact(record) else {}
    except (OSError, ValueError, KeyError, TypeError):  # the cache is disposable
        return {}


def _stamp(path: Path, reading: Reading) -> str:
    stats = (part.stat() for part in parts_of(path))
    return digest([(s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats], vars(reading))


def _problem(path: Path, error: VideoError | OSError) -> str:
    return f"{path}: {error.strerror}." if isinstance(error, OSError) else str(error)


def _probe_all(videos: list[Video]) -> list[VideoFacts | str]:
    from featbank.video.probe import probe

    def attempt(video: Video) -> VideoFacts | str:
        try:
            return probe(*video)
        except (VideoError, OSError) as error:
            return _problem(video[0], error)
        finally:
            advance(1)

    with (
        progress("Indexing", len(videos), "videos") as advance,
        ThreadPoolExecutor(READERS) as pool,
    ):
        return list(pool.map(attempt, videos))
