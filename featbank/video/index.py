"""Facts about a study's videos, remembered until a file changes."""

import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from featbank.errors import VideoError
from featbank.files import write_whole
from featbank.progress import progress
from featbank.video.facts import VideoFacts

READERS = 4


def index_videos(
    paths: Mapping[str, Path], cache: Path
) -> tuple[dict[str, VideoFacts], dict[str, str]]:
    """The facts of each readable video, and the problem of each other one, by name."""
    try:
        known = json.loads(cache.read_bytes())
    except (OSError, ValueError):  # the cache is disposable
        known = {}
    problems, stamps = {}, {}
    for name, path in paths.items():
        try:
            stat = path.stat()
            stamps[name] = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
        except OSError as error:
            problems[name] = f"{path}: {error.strerror}."
    unknown = [name for name in stamps if known.get(name, {}).get("stamp") != stamps[name]]
    if unknown:
        found = _probe_all([paths[name] for name in unknown])
        for name, facts in zip(unknown, found, strict=True):
            if isinstance(facts, str):
                problems[name] = facts
            else:
                known[name] = facts.to_json() | {"stamp": stamps[name]}
        with suppress(OSError):  # a read-only study is only slower
            write_whole(cache, json.dumps(known))
    good = {name: VideoFacts.from_json(known[name]) for name in paths if name not in problems}
    return good, problems


def _probe_all(paths: list[Path]) -> list[VideoFacts | str]:
    from featbank.video.probe import probe

    def attempt(path: Path) -> VideoFacts | str:
        try:
            return probe(path)
        except VideoError as error:
            return str(error)
        except OSError as error:
            return f"{path}: {error.strerror}."
        finally:
            advance(1)

    with progress("Indexing", len(paths), "videos") as advance, ThreadPoolExecutor(READERS) as pool:
        return list(pool.map(attempt, paths))
