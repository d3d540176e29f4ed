"""Features from other toolkits, into the bank."""

import hashlib
import logging
import math
import re
import zlib
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path

from featbank.bank import AnySet, Bank, SetSpec, StoredVideo
from featbank.bank.writer import VideoWriter
from featbank.errors import FeatbankError, refuse
from featbank.exchange import companions, folders, hdf5
from featbank.exchange.alignment import Expected, Length, check_labels_reach, find_time_axis
from featbank.exchange.bundle import Incoming, Matrix
from featbank.exchange.origin import Origin
from featbank.files import slug, staging
from featbank.progress import progress
from featbank.study.dataset import read_dataset
from featbank.study.folder import Study
from featbank.study.names import Names, find_files
from featbank.timeline import ROUNDING_S, Number, Segment, Timeline
from featbank.video.facts import VideoFacts

log = logging.getLogger(__name__)
VIDEO_EXTENSION = re.compile(r"\.(mp4|avi|mov|mkv|mpg|wmv|webm)$", re.IGNORECASE)
ENDLESS_S = Fraction(10**6)


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """One video's features, and what the study knows of that video."""

    name: str
    facts: VideoFacts | None
    segments: tuple[Segment, ...]  # its labels in the study

    @property
    def labels_end_s(self) -> Fraction | None:
        return self.segments[-1].end_s if self.segments else None


def import_features(
    source: str | Path,
    *,
    study: str | Path = ".",
    name: str | None = None,
    fps: Number | None = None,
    lookahead: Number | None = None,
    lookback: Number | None = None,
    time_axis: int | None = None,
    partly_labelled: bool = False,
    keep_labels: bool = False,
) -> AnySet:
    """Add an HDF5 file, an MS-TCN folder or a folder of .npy files to the bank, as one set.

    Row k lies at k / `fps` seconds, and sees `lookahead` seconds further, or 'all'. Our own exports
    know both. Everything is checked before anything is written.
    """
    path, folder = Path(source).expanduser(), Study(study)
    if not path.exists():
        raise FeatbankError(f"{path}: no such file or folder.")
    if time_axis not in (None, 0, 1):
        raise FeatbankError("--time-axis is 0 for (rows, width), or 1 for (width, rows).")
    name, bank = name or slug(path.resolve().stem), Bank(folder.bank_path)
    with nullcontext(folders.read(path)) if path.is_dir() else hdf5.read(path) as incoming:
        origin = _origin(incoming)
        spec = origin.describe(fps, lookahead, lookback)
        arrivals = _arrivals(folder, name, incoming, origin)
        expected = {key: _expect(key, a, incoming, origin, spec) for key, a in arrivals.items()}
        if time_axis is None:
            time_axis = find_time_axis(incoming.matrices, expected, incoming.time_axis)
        spec = _fitted(spec, incoming.matrices, expected, time_axis)
        if not partly_labelled:
            check_labels_reach(incoming.matrices, expected, time_axis)
        videos = {
            key: _stored(arrivals[key], matrix, expected[key], time_axis)
            for key, matrix in incoming.matrices.items()
        }
        for key in () if keep_labels else incoming.labels:
            theirs = list(map(origin.gesture, incoming.labels[key]))
            companions.check_agreement(folder, videos[key], arrivals[key].segments, theirs)
        exposure = origin.exposure_among({key: v.facts.fingerprint for key, v in videos.items()})
        bank.create(name, spec, exposure=exposure.to_json())
        if (known := bank[name].fold(0).exposure) | exposure != known:
            raise FeatbankError(
                f"{path} comes from a backbone that has seen more than that of the set '{name}'. "
                "Choose another --name."
            )
        _add_rows(bank, name, videos, incoming.matrices, time_axis)
    labelled = {a.name for a in arrivals.values() if a.labels_end_s}
    _add_labels(folder, incoming, origin, videos, labelled)
    names = {key: video.name for key, video in videos.items()}
    companions.add_trials(folder, {names[k]: origin.trials[k] for k in names if k in origin.trials})
    companions.add_split(folder, name, incoming.splits, names)
    return bank[name]


def _add_labels(
    study: Study,
    incoming: Incoming,
    origin: Origin,
    videos: Mapping[str, StoredVideo],
    labelled: set[str],
) -> None:
    taken = labelled | {name for name, _ in find_files(study.label_folders)}  # readable or not
    new = [key for key in incoming.labels if videos[key].name not in taken]
    for key in new:
        labels = list(map(origin.gesture, incoming.labels[key]))
        companions.add_labels(study, videos[key].name, labels, videos[key].timeline)
    if kept := len(incoming.labels) - len(new):
        log.info("%d videos keep the labels that they have in the study.", kept)


def _origin(incoming: Incoming) -> Origin:
    """Rows that changed since their export keep their exposure, but not their rate or window."""
    if incoming.record is None:
        return Origin()
    origin = Origin.from_json(incoming.record)
    for key, matrix in incoming.matrices.items():
        checksum = zlib.crc32(matrix.rows(incoming.time_axis or 0).data)
        if key not in origin.videos or origin.videos[key].checksums["rows"] != checksum:
            log.warning("%s is not as featbank exported it.", matrix.where)
            return replace(origin, spec=None)
    return origin


def _arrivals(study: Study, name: str, incoming: Incoming, origin: Origin) -> dict[str, Arrival]:
    """Pair the files with the study's videos, those in its other sets, and its labels."""
    known = Bank(study.bank_path).facts(without=name) | study.facts
    names, facts = Names([*known, *study.videos]), {}
    keys: dict[str, str] = {}
    for key, matrix in incoming.matrices.items():
        exported = origin.videos.get(key)
        stem = VIDEO_EXTENSION.sub("", key).removesuffix(study.config.video_suffix)
        written = exported.name if exported else stem
        if any(part[:1] in ("", ".") or {":", "\\"} & set(part) for part in written.split("/")):
            raise FeatbankError(f"{matrix.where}: '{written}' cannot name a video. Rename it.")
        video = names.find_written(written) or written
        if keys.setdefault(video, key) != key:
            raise FeatbankError(
                f"{matrix.where} and '{keys[video]}' both mean '{video}'. Keep one."
            )
        facts[video] = known.get(video) or (exported.facts if exported else None)
    labels = _study_labels(study, known | facts)
    return {
        key: Arrival(name=video, facts=facts[video], segments=labels.get(video, ()))
        for video, key in keys.items()
    }


def _study_labels(
    study: Study, videos: Mapping[str, VideoFacts | None]
) -> dict[str, tuple[Segment, ...]]:
    """As they are before any video's length has a say."""
    bare = Study(study.root)
    bare.config = replace(study.config, background=None, exclude=())
    endless = {
        name: facts or _stand_in(name, Fraction(1), ENDLESS_S) for name, facts in videos.items()
    }
    recordings = read_dataset(bare, banked=endless).recordings
    return {name: found.segments for name, found in recordings.items()}


def _stand_in(fingerprint: str, fps: Fraction, duration_s: Fraction) -> VideoFacts:
    """For a video that we never saw. Its own rate is unknown, so frame numbers tell no time."""
    return VideoFacts(fingerprint=fingerprint, fps=fps, duration_s=duration_s, steady=False)


def _expect(
    key: str, arrival: Arrival, incoming: Incoming, origin: Origin, spec: SetSpec
) -> Expected:
    fps, lengths = spec.geometry.fps or origin.videos[key].timeline.fps, []
    if arrival.facts:
        samples = Timeline.covering(arrival.facts.duration_s, fps).count
        lengths.append(Length(of=f"the video '{arrival.name}'", samples=samples))
    if key in incoming.labels:
        lengths.append(Length(of="its ground truth", samples=len(incoming.labels[key])))
    if arrival.labels_end_s:
        samples = math.ceil((arrival.labels_end_s - ROUNDING_S) * fps)
        lengths.append(
            Length(of=f"the labels of '{arrival.name}'", samples=samples, is_whole=False)
        )
    assert spec.imported is not None
    return Expected(fps=fps, lookahead_s=spec.imported.lookahead_s, lengths=lengths)


def _fitted(
    spec: SetSpec, matrices: Mapping[str, Matrix], expected: Mapping[str, Expected], time_axis: int
) -> SetSpec:
    """The spec with its width, once every matrix has that width and the right length."""
    first = next(iter(matrices.values()))
    width = first.sides[1 - time_axis]
    refuse(
        f"{matrix.where} has the shape {matrix.sides}, but {first.where} has {first.sides}. "
        "Give every video the same width and orientation."
        for matrix in matrices.values()
        if matrix.sides[1 - time_axis] != width
    )
    problems = (expected[key].problem(m.where, m.sides[time_axis]) for key, m in matrices.items())
    refuse(filter(None, problems))
    assert spec.imported is not None
    return replace(spec, imported=replace(spec.imported, width=width))


def _stored(arrival: Arrival, matrix: Matrix, expected: Expected, time_axis: int) -> StoredVideo:
    rows = matrix.rows(time_axis)
    samples = max([len(rows), *(length.samples for length in expected.lengths)])
    return StoredVideo(
        name=arrival.name,
        facts=arrival.facts
        or _stand_in(hashlib.sha256(rows.data).hexdigest(), expected.fps, samples / expected.fps),
        timeline=Timeline(expected.fps, len(rows)),
        precision="unknown",
        checksums={"rows": zlib.crc32(rows.data)},
    )


def _add_rows(
    bank: Bank,
    name: str,
    videos: Mapping[str, StoredVideo],
    matrices: Mapping[str, Matrix],
    axis: int,
) -> None:
    target = bank[name].fold(0)
    needed = [key for key, video in videos.items() if target.videos.get(video.name) != video]
    with progress("Importing", len(needed), "videos") as advance:
        for key in needed:
            with staging(bank.path) as staged:
                writer = VideoWriter(staged)
                writer.append({"rows": matrices[key].rows(axis)})
                writer.commit(target.path, target.spec, videos[key], replacing=True)
            advance(1)
    log.info("Imported %d of %d videos.", len(needed), len(videos))
