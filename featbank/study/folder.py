"""The study folder: where things are."""

from functools import cached_property
from pathlib import Path

from featbank.errors import FeatbankError
from featbank.study.config import read_config
from featbank.study.names import Names, find_labels, find_videos
from featbank.video.facts import VideoFacts
from featbank.video.index import index_videos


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

    @cached_property
    def videos(self) -> dict[str, Path]:
        return find_videos(self.video_folders, self.config.video_suffix)

    @cached_property
    def label_files(self) -> dict[str, Path]:
        return find_labels(self.label_folders)

    @property
    def facts(self) -> dict[str, VideoFacts]:
        """Of each video that can be read."""
        return self._index[0]

    @property
    def unreadable(self) -> dict[str, str]:
        """The problem of each video that cannot be read."""
        return self._index[1]

    @cached_property
    def excluded(self) -> set[str]:
        """The videos in the folder that study.toml leaves out."""
        return set(filter(None, map(Names(self.videos).find_written, self.config.exclude)))

    @property
    def wanted(self) -> dict[str, VideoFacts]:
        """The videos that belong in a feature set."""
        return {video: facts for video, facts in self.facts.items() if video not in self.excluded}

    def require_videos(self) -> None:
        if not self.videos:
            raise FeatbankError(
                f"{', '.join(map(str, self.video_folders))}: no videos. Put them there, "
                "name another study with --study, or set 'videos' in study.toml."
            )

    @cached_property
    def _index(self) -> tuple[dict[str, VideoFacts], dict[str, str]]:
        return index_videos(self.videos, self.root / "cache" / "videos.json")
