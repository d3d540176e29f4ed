"""Following a camera, a stream or a file, and staying current on a machine that is too slow."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event

from featbank.errors import VideoError
from featbank.video.live import LiveVideo, is_live
from featbank.video.sampling import shown_frames
from heads.use.live.feed import Feed
from heads.use.live.record import Record
from heads.use.live.stream import Prediction, Stream
from heads.use.outputs import check_folder
from heads.use.recogniser import Recogniser

log = logging.getLogger(__name__)
PATIENCE_S = 0.25  # a sample that has waited longer is dropped, if a newer one is there


@dataclass(frozen=True)
class Update:
    prediction: Prediction
    delay_s: float  # since the frame that settled it came
    lookahead_s: float
    samples: int  # so far
    dropped: int


@dataclass(frozen=True)
class Session:
    ending: str  # why it ended, as a sentence
    samples: int
    dropped: int
    files: list[Path]


def follow(
    recogniser: Recogniser,
    source: str | Path,
    tell: Callable[[Update], None],
    *,
    out: str | Path | None = None,
    wait: bool = True,
    options: Mapping[str, str] | None = None,
    stop: Event | None = None,
) -> Session:
    """`tell` each prediction, and record it under `out`, until the source ends or `stop` is set.

    Unless `wait`, a file goes as fast as it can, and no sample of any source is dropped.
    `options` are FFmpeg's, for a camera or a stream.
    """
    folder = recogniser.study.root / "live" if out is None else Path(out).expanduser()
    check_folder(folder, recogniser.study)
    stop = stop or Event()
    with ExitStack() as stack:
        is_known = Path(source).is_file() or str(source) in recogniser.study.videos
        if is_live(str(source)) and not is_known:
            # Before the source opens, or its frames would pile up meanwhile.
            cost_s = recogniser.stream(recogniser.fps).rehearse()
            live = stack.enter_context(closing(LiveVideo(str(source), dict(options or {}))))
            stream, frames, is_recorded = (
                recogniser.stream(live.fps),
                live.shown(),
                live.is_recorded,
            )
            name, label = live.name, "live"
        else:
            video = recogniser.find(source)
            stream, frames = recogniser.stream(video=video), shown_frames(video.path, video.reading)
            cost_s, is_recorded = stream.rehearse() if wait else 0, True
            name, label = str(video.path), video.name
        if wait:
            _warn_if_slow(cost_s, stream)
        record = stack.enter_context(closing(Record(folder, label, stream.gestures, stream.fps)))
        rates = stream.sample_fps, stream.fps
        feed = stack.enter_context(closing(Feed(frames, rates, stop, paced=wait and is_recorded)))

        def report(predictions: Iterable[Prediction], came: float) -> None:
            for found in predictions:
                record.add(found)
                delay_s = time.monotonic() - came
                tell(Update(found, delay_s, stream.lookahead_s, stream.samples, stream.dropped))

        def is_late(came: float) -> bool:
            return wait and feed.has_newer and time.monotonic() - came > PATIENCE_S

        ending = f"{name}: " + ("it has ended." if is_recorded else "the source has stopped.")
        try:
            for shown, came in feed:
                report(stream.show(shown, partial(is_late, came)), came)
        except VideoError as error:
            ending = str(error)
        report(stream.finish(), time.monotonic())
    if not (stream.samples or stop.is_set()):
        raise VideoError(f"{ending} It gave no frame.")
    return Session(
        "Stopped." if stop.is_set() else ending, stream.samples, stream.dropped, record.files
    )


def _warn_if_slow(cost_s: float, stream: Stream) -> None:
    if (load := cost_s * stream.sample_fps) > 1:
        log.warning(
            "This machine is too slow: a sample takes %.0f ms, and one comes every %.0f ms. About "
            "%.0f%% will be dropped, so predictions will differ from those that were scored. "
            "Use a GPU, a smaller backbone, or one fold (--fold 0, or a run with --split none).",
            *(1000 * cost_s, 1000 / stream.sample_fps, 100 * (1 - 1 / load)),
        )
