"""The study folder: where things are."""

import getpass
import os
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from featbank.errors import FeatbankError
from featbank.files import digest, safe_key
from featbank.geometry import Geometry
from featbank.study.config import Config, read_config
from featbank.study.names import Names, find_videos
from featbank.study.trials import read_trials
from featbank.video.facts import Reading, VideoFacts
from featbank.video.footage import Footage
from featbank.video.index import index_videos

if TYPE_CHECKING:
    from featbank.video.cache import FrameCache


class Study:
    """A study folder as it is now. Make a new one to see later changes."""

    def __init__(self, root: str | Path = ".") -> None:
        self.root = Path(root).expanduser()
        if not self.root.is_dir():
            raise FeatbankError(f"{self.root}: no such study folder.")
        self.config = read_config(self.root / "study.toml")
        self.video_folders = [self.root / Path(f).expanduser() for f in self.config.videos]
        self.label_folders = [self.root / Path(f).expanduser() for f in self.config.labels]
        self.trials_path = self.root / "trials.csv"
        self.bank_path = self.root / "bank"
        self._index_path = self.root / "cache" / "videos.json"

    @classmethod
    def of_archive(cls, folder: str | Path, study: "Study") -> "Study":
        """A folder of videos outside `study`, indexed in its cache."""
        archive = cls(study.root)
        archive.config = Config(image_fps=study.config.image_fps)
        archive.video_folders = [Path(folder).expanduser()]
        archive._index_path = study.root / "cache" / f"archive-{safe_key(str(folder))}.json"
        return archive

    @cached_property
    def videos(self) -> dict[str, Path]:
        return find_videos(self.video_folders, self.config.video_suffix)

    @property
    def facts(self) -> dict[str, VideoFacts]:
        """Of each video that can be read."""
        return self._index[0]

    @property
    def unreadable(self) -> dict[str, str]:
        """The problem of each video that cannot be read."""
        return self._index[1]

    @cached_property
    def tasks(self) -> dict[str, list[str]]:
        """The videos in the folder that trials.csv gives a task, by task."""
        tasks = defaultdict(list)
        for video, trial in read_trials(self.trials_path, Names(self.videos)).items():
            if trial.task:
                tasks[trial.task].append(video)
        return dict(tasks)

    def videos_of(self, task: str = "") -> set[str]:
        """The videos in the folder that are neither excluded nor of another task."""
        excluded = map(Names(self.videos).find_written, self.config.exclude)
        others = (
            [v for name, found in self.tasks.items() if name != task for v in found] if task else []
        )
        return self.videos.keys() - {*excluded, *others}

    def footage(self, video: str, geometry: Geometry) -> Footage:
        if video not in self.facts:
            raise FeatbankError(
                f"Training a backbone needs the video '{video}', which is only in the bank. "
                "Put it back, or exclude it in study.toml."
            )
        return Footage(video, self.videos[video], self.facts[video], geometry, self.reading(video))

    def reading(self, video: str) -> Reading:
        rate = self.config.image_fps if self.videos[video].is_dir() else None
        return Reading(image_fps=rate, accept_truncated=video in self._may_be_truncated)

    def frame_cache(self) -> "FrameCache":
        from featbank.video.cache import FrameCache  # imports PyAV

        folder = self._scratch() or self.root / "cache"
        return FrameCache(folder / "frames", self.config.cache_gb * 1e9)

    def has_new_videos(self) -> bool:
        """A guess, by the files' times alone, at whether `facts` would have to read any."""
        indexed = self._index_path.stat().st_mtime if self._index_path.exists() else 0
        return any(p.exists() and p.stat().st_ctime > indexed for p in self.videos.values())

    def require_videos(self) -> None:
        if not self.videos:
            raise FeatbankError(
                f"{', '.join(map(str, self.video_folders))}: no videos. Put them there, "
                "name another study with --study, or set 'videos' in study.toml."
            )

    def _scratch(self) -> Path | None:
        """A private folder on this node's own disk, in a job that has one."""
        if not (written := os.environ.get("FEATBANK_SCRATCH")):
            return None
        scratch = Path(os.path.expandvars(written)).expanduser()
        if "$" in str(scratch) and not scratch.exists():
            raise FeatbankError(
                f"The scratch folder {written} names a variable that this node lacks. "
                "Correct 'scratch' under [slurm] in study.toml."
            )
        folder = scratch / f"featbank-{digest(getpass.getuser(), self.root.resolve())[:16]}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if hasattr(os, "getuid") and folder.lstat().st_uid != os.getuid():
            raise FeatbankError(f"{folder} is another user's. Choose another scratch folder.")
        return folder

    @cached_property
    def _index(self) -> tuple[dict[str, VideoFacts], dict[str, str]]:
        videos = {name: (path, self.reading(name)) for name, path in self.videos.items()}
        return index_videos(videos, self._index_path)

    @cached_property
    def _may_be_truncated(self) -> set[str | None]:
        if isinstance(named := self.config.accept_truncated, bool):
            return {video for video in self.videos if named}
        return set(map(Names(self.videos).find_written, named))
