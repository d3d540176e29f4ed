"""Skipping, pieces, seeking and the GPU, all held to decoding every frame on one thread."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fractions import Fraction
from itertools import count

import av
import numpy as np
import pytest
import torch

import featbank
from featbank.geometry import Geometry
from featbank.video import hardware, sharing
from featbank.video.cache import FrameCache
from featbank.video.decoder import Decoder
from featbank.video.facts import Reading
from featbank.video.footage import Footage
from featbank.video.probe import probe
from featbank.video.sampling import Sampler, shown_frames
from tests.helpers import VIDEOS, noise

OPEN = "open-gop=1:keyint=22:b-adapt=0:bframes=5:ref=4"
# By file name: the encoder and its options.
CLIPS = {
    "pyramid.mp4": ("libx264", {"g": "24", "x264-params": "b-adapt=0"}),
    "open.mkv": ("libx264", {"x264-params": OPEN}),
    "open.ts": ("libx264", {"x264-params": OPEN}),
    "interlaced.ts": ("libx264", {"g": "24", "flags": "+ildct+ilme"}),
    "unordered.avi": ("libx264", {"g": "12", "bf": "0"}),
    "layers.mp4": ("libx265", {"x265-params": "log-level=none:keyint=24:temporal-layers=3"}),
    "dvd.vob": ("mpeg2video", {"g": "12", "bf": "2", "flags": "+ildct+ilme"}),
    "mpeg1.mpg": ("mpeg1video", {"g": "12", "bf": "2"}),
    "lagging.avi": ("mpeg4", {"g": "20", "bf": "2"}),
    "vp9.webm": ("libvpx-vp9", {"g": "24", "cpu-used": "8", "deadline": "realtime"}),
    "intra.mov": ("prores", {}),
}


def encode(path, codec, options, frames=150):
    texture = noise(0, 1, 8)[0].repeat(8, 0).repeat(8, 1)
    with av.open(str(path), "w") as out:
        stream = out.add_stream(codec, 25, dict(options))
        stream.width = stream.height = 64
        stream.pix_fmt = "yuv422p10le" if codec == "prores" else "yuv420p"
        for index in range(frames):
            picture = np.roll(texture, (index // 3, index), (0, 1))
            out.mux(stream.encode(av.VideoFrame.from_ndarray(picture)))
        out.mux(stream.encode())
    return path


def copy(source, target, change):
    """With `change` done to each packet."""
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in (packet for packet in old.demux(video=0) if packet.size):
            change(packet)
            packet.stream = stream
            new.mux(packet)
    return target


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    found = {name: encode(folder / name, *recipe) for name, recipe in CLIPS.items()}

    def cut(packet):
        shift = int(Fraction(13, 10) / packet.time_base)
        packet.pts, packet.dts = packet.pts - shift, packet.dts - shift

    found["edited.mp4"] = copy(found["pyramid.mp4"], folder / "edited.mp4", cut)
    for name, data in {
        "joined.vob": found["dvd.vob"].read_bytes() * 2,
        "late.ts": found["open.ts"].read_bytes()[188 * 40 :],
    }.items():
        found[name] = folder / name
        found[name].write_bytes(data)
    return found | {"packed.avi": VIDEOS / "xvid_bframes.avi"}


@pytest.fixture
def doubts(caplog):
    caplog.set_level(logging.DEBUG, "featbank.video")
    return lambda: [r.getMessage() for r in caplog.records if r.name.startswith("featbank.video")]


@pytest.fixture
def decoded(monkeypatch):
    """A list that grows with each frame that a skipping decoder gives."""
    frames, decode = [], Decoder._decode
    monkeypatch.setattr(
        Decoder, "_decode", lambda *a: (frames.append(None) or frame for frame in decode(*a))
    )
    return frames


def footage(path, fps=5):
    geometry = Geometry(fps=Fraction(fps), frames=1, stride=1, height=24, width=24)
    return Footage("v", path, probe(path), geometry)


def plain(path, fps=5):
    sampler = Sampler(Fraction(fps), [footage(path, fps).geometry])
    return np.array([p for shown in shown_frames(path, Reading()) for (p,) in sampler.take(*shown)])


def sampled(path, fps=5, threads=3):
    return list(featbank.sample_frames(path, fps, 24, threads=threads))


@pytest.mark.parametrize("name", [*CLIPS, "edited.mp4", "joined.vob", "late.ts", "packed.avi"])
def test_skipping_and_pieces_give_the_same_frames(clips, name, doubts):
    for fps, threads in (("5", 3), ("2/5", 1), ("31", 2)):
        assert np.array_equal(sampled(clips[name], fps, threads), plain(clips[name], fps))
    assert not doubts()


@pytest.mark.parametrize(
    ("name", "fps", "most"),
    [("pyramid.mp4", 5, 110), ("pyramid.mp4", 0.4, 55), ("intra.mov", 5, 45)],
)
def test_unneeded_frames_are_not_decoded(clips, decoded, name, fps, most):
    assert len(sampled(clips[name], fps)) <= len(decoded) <= most  # of 150


def test_stamps_in_the_order_of_decoding_are_not_believed(clips, tmp_path, doubts):
    path = copy(clips["pyramid.mp4"], tmp_path / "v.mp4", lambda p: setattr(p, "pts", p.dts))
    assert np.array_equal(sampled(path), plain(path))
    assert doubts()


def test_false_key_frames_are_not_believed(clips, tmp_path, doubts):
    path = copy(clips["pyramid.mp4"], tmp_path / "v.nut", lambda p: setattr(p, "is_keyframe", True))
    assert np.array_equal(sampled(path), plain(path))
    assert doubts()


def test_a_piece_that_decodes_differently_is_caught_at_its_seam(clips, monkeypatch, doubts):
    frames, calls = Decoder.frames, count()

    def faulty(*arguments):
        is_wrong = next(calls) == 2
        for entry, frame in frames(*arguments):
            yield entry, darkened(frame) if is_wrong else frame

    monkeypatch.setattr(Decoder, "frames", faulty)
    assert np.array_equal(sampled(clips["open.mkv"], threads=1), plain(clips["open.mkv"]))
    assert "differ at their seam" in doubts()[0]


def darkened(frame):
    return av.VideoFrame.from_ndarray(frame.to_ndarray() // 2, format="yuv420p")


@pytest.mark.parametrize("name", ["open.ts", "dvd.vob", "lagging.avi"])
def test_damage_is_patched_up_as_one_thread_does_it(clips, tmp_path, name, doubts):
    data = bytearray(clips[name].read_bytes())
    with av.open(str(clips[name])) as container:
        keys = [bytes(packet) for packet in container.demux(video=0) if packet.is_keyframe]
    for key in keys[2:]:
        if (place := data.find(key[-70:-50])) > 0:
            data[place : place + 20] = b"\0\0\2\xff" * 5
    (path := tmp_path / name).write_bytes(data)
    assert np.array_equal(sampled(path), plain(path))
    assert "corrupt" in doubts()[0]


def test_a_video_is_read_only_a_little_ahead_and_closing_ends_its_threads(tmp_path, decoded):
    path, before = encode(tmp_path / "v.mov", "prores", {}, 600), threading.active_count()
    frames = featbank.sample_frames(path, 25, 24, threads=2)
    next(frames)
    frames.close()
    assert len(decoded) < 50
    assert threading.active_count() == before


@pytest.mark.parametrize("name", [*CLIPS, "edited.mp4", "late.ts", "packed.avi"])
def test_reads_outside_the_cache_seek(clips, tmp_path, monkeypatch, name):
    video, cache, expected = footage(clips[name]), FrameCache(tmp_path, 0), plain(clips[name])
    reads = np.random.default_rng(0).integers(0, len(expected), (4, 2, 2))
    for samples in [*reads, np.arange(len(expected) + 2)]:
        assert np.array_equal(cache.read(video, samples), expected.take(samples, 0, mode="clip"))
        monkeypatch.setattr(Footage, "decode_as", None)  # only the first read may


@pytest.mark.parametrize("name", ["joined.vob", "pyramid.mp4"])
def test_a_seek_that_cannot_be_trusted_changes_nothing(clips, tmp_path, monkeypatch, name):
    video, cache, frames = footage(clips[name]), FrameCache(tmp_path, 0), Decoder.frames
    cache.read(video, np.array([0]))
    main = threading.current_thread()  # where seeks decode, unlike pieces

    def faulty(*arguments):
        for entry, frame in frames(*arguments):
            yield entry, darkened(frame) if threading.current_thread() is main else frame

    monkeypatch.setattr(Decoder, "frames", faulty)
    assert np.array_equal(cache.read(video, np.array([20, 29])), plain(video.path)[[20, 29]])


@pytest.fixture
def any_video_gains(monkeypatch):
    monkeypatch.setattr(hardware, "MIN_PIXELS", 0)
    monkeypatch.setattr(hardware, "MIN_S", 0)
    monkeypatch.setattr(sharing, "ThreadPoolExecutor", lambda _: ThreadPoolExecutor(1))  # in turns


@pytest.mark.parametrize(
    ("fault", "message"),
    [("", ""), ("absent", "no driver"), ("wrong", "differ"), ("slow", "slower"), ("late", "lost")],
)
def test_a_gpu_helps_only_while_it_is_right_and_fast(
    clips, monkeypatch, any_video_gains, doubts, fault, message
):
    """The stand-in is a software decoder that lays pixels out as NVDEC does."""
    open_video, frames, on_gpu, used = sharing.open_video, Decoder.frames, [], []

    @contextmanager
    def opening(path, device=None):
        if device and fault == "absent":
            raise PermissionError("no driver")
        with open_video(path) as (container, stream):
            on_gpu.extend([stream.codec_context] if device else [])
            yield container, stream

    def decoding(self, *arguments):
        if self._codec not in on_gpu:
            yield from frames(self, *arguments)
            return
        used.append(self)
        if fault == "late" and len(used) > 1:
            raise OSError("the GPU is lost")
        for entry, frame in frames(self, *arguments):
            yield entry, (darkened(frame) if fault == "wrong" else frame).reformat(format="nv12")

    seconds = iter([1, 2 if fault == "slow" else 0.5])
    monkeypatch.setattr(hardware, "_timed", lambda work, task: (work(task), next(seconds)))
    monkeypatch.setattr(sharing, "open_video", opening)
    monkeypatch.setattr(Decoder, "frames", decoding)
    video = footage(clips["open.mkv"], 25)
    assert np.array_equal(list(video.decode(1, gpu=0)), plain(video.path, 25))
    assert [message in text for text in doubts()] == [True] * bool(fault)
    assert (len(used) > 1) == (fault in ("", "late"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_nvdec_gives_the_same_frames(clips, any_video_gains, monkeypatch, doubts):
    monkeypatch.setattr(hardware, "_timed", lambda work, task: (work(task), 0))
    video = footage(clips["open.mkv"], 25)
    assert np.array_equal(list(video.decode(1, gpu=0)), plain(video.path, 25))
    assert not doubts()
