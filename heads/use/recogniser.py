"""A trained model, from frames to probabilities: a run with its backbones, or a model file."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import torch

from featbank.errors import FeatbankError, UnknownName, refuse
from featbank.extraction.embedder import Embedder
from featbank.geometry import Crop
from featbank.study.folder import Study
from featbank.timeline import Number, Timeline, parse_fps
from heads.predictions import Predictions
from heads.runs import Run, find_run, is_model_file, readable_runs
from heads.use.context import Context
from heads.use.from_run import parts_of_run
from heads.use.live.stream import Stream
from heads.use.model_file import read_model, write_model
from heads.use.outputs import check_folder
from heads.use.parts import Member, Network, Parts, takers_of
from heads.use.rows import rows_of
from heads.use.videos import Video, find_video, find_videos

log = logging.getLogger(__name__)


class Recogniser:
    """A video that a fold held out is that fold's to predict. Any other gets the folds' mean."""

    def __init__(self, parts: Parts, study: Study, device: str | None = None) -> None:
        self.name, self.gestures, self.study = parts.name, parts.gestures, study
        self.descriptions = parts.descriptions
        self.fps = parts.fps  # of its predictions
        self._parts, self._device = parts, device
        self._embedders: dict[tuple[Network, bool], Embedder] = {}

    def __repr__(self) -> str:
        return f"<Recogniser '{self.name}': {len(self.gestures)} gestures>"

    @property
    def context(self) -> Context:
        """What a review needs of the study, and the cross-validated score."""
        return self._parts.context()

    @property
    def sample_fps(self) -> Fraction | None:
        """The rate at which its backbones sample a video. None is the video's own."""
        return self._parts.members[0].networks[0].spec.geometry.fps

    @property
    def crop(self) -> Crop:
        return self._parts.members[0].networks[0].spec.geometry.crop

    def find(self, video: str | Path | Video) -> Video:
        return video if isinstance(video, Video) else find_video(video, self.study)

    def find_all(self, videos: Iterable[str | Path]) -> list[Video]:
        found, problems = find_videos(videos, self.study)
        refuse(problems)
        return found

    def standing(self, video: Video) -> str:
        """'held out', 'trained on' or 'new'."""
        holder, is_seen = self._holder(video)
        return "trained on" if is_seen else "held out" if holder else "new"

    def predict(self, video: str | Path | Video) -> Predictions:
        """For a path, or the name of a video of the study. On the study's scoring grid."""
        video = self.find(video)
        members = self._members(video)
        rows = rows_of(video, members, self._embedder)
        each = []
        for member in members:
            found = member.model.predict([torch.from_numpy(rows[n]) for n in member.networks])
            timeline = Timeline(self.sample_fps or video.facts.fps, len(found))
            own = Predictions(timeline, tuple(member.model.gestures), found.numpy())
            each.append(own.among(self.gestures).probabilities)
        mean = Predictions(timeline, self.gestures, np.mean(each, axis=0))
        return mean.on(Timeline.covering(video.facts.duration_s, self.fps))

    def stream(self, fps: Number | None = None, *, video: Video | None = None) -> Stream:
        """Start on a new source. A model that samples every frame needs the source's `fps`.

        If the frames come from a file, `video` lets the fold that held it out take them.
        """
        members = self._members(video)
        if any(member.model.look_ahead is None for member in members):
            raise FeatbankError(
                f"'{self.name}' reads a whole video before it answers, so it cannot run live. "
                "Use `heads predict`, or train with a --lookahead in seconds."
            )
        rate = self.sample_fps or (video.facts.fps if video else fps and parse_fps(fps))
        if not rate:
            raise FeatbankError(f"'{self.name}' samples every frame. Give the source's rate, fps.")
        embedders = {n: self._embedder(n, singly=True) for n in takers_of(members)}
        return Stream(members, embedders, self.gestures, Fraction(rate), self.fps)

    def export(self, path: str | Path) -> Path:
        """Write one file that does all this on another machine, with no study and no network."""
        path = Path(path).expanduser()
        check_folder(path.parent, self.study)
        write_model(path, self._parts)
        return path

    def _holder(self, video: Video) -> tuple[Member | None, bool]:
        """The fold that held a video out, if any, and whether what predicts it has seen it."""
        # A study's video stays the same trial when its file is converted or trimmed.
        former = self._parts.fingerprints.get(video.name) if video.in_study else None
        for known in (video.facts.fingerprint, former):
            for member in reversed(self._parts.members):  # as the run stores its predictions
                if known in member.held_out:
                    return member, known in member.trained_on
            if any(known in member.trained_on for member in self._parts.members):
                return None, True
        return None, False

    def _members(self, video: Video | None) -> Sequence[Member]:
        if video is None:
            return self._parts.members
        holder, is_seen = self._holder(video)
        if is_seen:
            log.warning("%s: the model was trained on it, which flatters it.", video.name)
        elif holder:
            log.info("%s: by fold %d, which held it out.", video.name, holder.number)
        return [holder] if holder else self._parts.members

    def _embedder(self, network: Network, *, singly: bool = False) -> Embedder:
        if (network, singly) not in self._embedders:
            layers = network.layers()
            self._embedders[network, singly] = Embedder(
                network.spec, layers.backbone, self._device, layers.readout, singly=singly
            )
        return self._embedders[network, singly]


def open_recogniser(
    source: str | Path | Run | Recogniser,
    *,
    study: str | Path = ".",
    device: str | None = None,
    seed: int | None = None,
    fold: int | None = None,
    allow: Collection[str] = (),
) -> Recogniser:
    """From a run's name or folder, or a model file. One that is open is given back as it is.

    A run with several seeds gives its first, unless `seed` names another. `fold` keeps only that
    fold, counted from 0. `allow` names the 'module:name' code that a model file may import.
    """
    if isinstance(source, Recogniser):
        return source
    folder = Study(study)
    if not isinstance(source, Run) and is_model_file(source, study):
        if seed is not None:
            raise FeatbankError(f"{source}: a model file holds one seed. Drop --seed.")
        parts = read_model(Path(source).expanduser(), [allow] if isinstance(allow, str) else allow)
        # The file names no video. Its run does, so that a converted one keeps to its fold.
        if origin := readable_runs(study).get(parts.name):
            parts = replace(parts, fingerprints=origin.record["fingerprints"])
    else:
        run = source if isinstance(source, Run) else _find_run(source, study)
        home = run.path.absolute().parent.parent
        if (home / "bank").is_dir() and not home.samefile(folder.root):
            folder = Study(home)
        parts = parts_of_run(run, folder, seed)
    if fold is not None:
        if not (kept := [member for member in parts.members if member.number == fold]):
            raise UnknownName("fold", str(fold), (str(m.number) for m in parts.members))
        parts = replace(parts, members=kept)
    return Recogniser(parts, folder, device)


def _find_run(source: str | Path, study: str | Path) -> Run:
    try:
        return find_run(source, study)
    except UnknownName as error:
        raise FeatbankError(f"{source}: no such model file. {error}") from None
