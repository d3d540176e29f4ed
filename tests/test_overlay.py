"""Overlays, and the playable copy of a video that they share with the review page."""

import json
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image, ImageColor

from featbank import sample_frames
from featbank.geometry import Crop
from featbank.timeline import Timeline
from featbank.video.facts import Reading
from featbank.video.playable import Playable
from heads.predictions import Predictions
from heads.reporting.colours import UNLABELLED, gesture_colours
from heads.use.overlay import write_overlay
from tests.data.videos.barcode import read_index, read_patch
from tests.helpers import COLOURS, VIDEOS, colour_frames, write_video

MANIFEST = json.loads((VIDEOS / "manifest.json").read_text(encoding="utf-8"))["files"]
AWKWARD = [
    *("phone_rotate_90.mp4", "dvd_interlaced.vob", "joined_clock_reset.vob", "late_start.mp4"),
    *("vfr_pause.mp4", "h264_60fps.mp4", "slow_2fps.mp4", "odd_size.avi", "audio_first.mp4"),
    *("latin1_metadata.avi", "resolution_change.ts"),
]


def copy(source, target, **settings):
    video = Playable.of(source, **settings)
    video.write(target, video.pictures())
    return target


@pytest.mark.parametrize("name", AWKWARD)
def test_a_copy_is_upright_and_on_the_clock_of_the_samples(name, tmp_path):
    want, path = MANIFEST[name], copy(VIDEOS / name, tmp_path / "copy.mp4")
    frames = list(sample_frames(path, size=112))
    assert [read_index(frame) for frame in frames] == want["frames"]
    assert np.abs(np.subtract(read_patch(frames[0]), want["patch_rgb"])).max() <= 8
    with av.open(path) as container:
        (stream,) = container.streams
        assert (stream.codec.name, stream.pix_fmt, stream.start_time) == ("h264", "yuv420p", 0)
        assert stream.width / stream.height == pytest.approx(
            np.divide(*want["display_aspect"]), 0.02
        )
        assert container.metadata.keys() <= {
            *("major_brand", "minor_version", "compatible_brands", "encoder")
        }


def test_a_copy_of_numbered_images_leaves_out_what_the_study_crops(tmp_path):
    (tmp_path / "images").mkdir()
    for number, frame in enumerate(colour_frames(0, ["blue"], 1)):
        frame[:, :8] = 255  # a recorder's text
        Image.fromarray(frame).save(tmp_path / "images" / f"{number}.png")
    settings = {"reading": Reading(image_fps=Fraction(5)), "crop": Crop(left=0.25)}
    frames = np.array(
        list(sample_frames(copy(tmp_path / "images", tmp_path / "a.mp4", **settings)))
    )
    assert len(frames) == 5 and frames[..., 0].max() < 128


@pytest.fixture
def source(tmp_path):
    """Three seconds at 10 fps, and predictions at 5 fps that name each second's colour."""
    write_video(tmp_path / "in.mkv", colour_frames(0, list(COLOURS), 2), fps=10)
    right = np.repeat(np.eye(3, dtype=np.float32), 5, axis=0)
    return tmp_path / "in.mkv", Predictions(Timeline(Fraction(5), 15), tuple(COLOURS), right)


def test_an_overlay_changes_gesture_with_the_picture_and_shows_no_future(source, tmp_path):
    path = tmp_path / "out.mp4"
    write_overlay(*source, path, descriptions={"red": "long words " * 20})
    with av.open(path) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode()]
    assert len(frames) == 30
    drawn = gesture_colours(list(COLOURS)) | {"not yet": UNLABELLED}
    drawn = {name: ImageColor.getrgb(colour) for name, colour in drawn.items()}

    def named(pixel, colours):
        return min(colours, key=lambda name: np.abs(pixel.astype(int) - colours[name]).sum())

    swatches = [named(frame[500, 16], drawn) for frame in frames]
    assert swatches == [named(frame[240, 240], COLOURS) for frame in frames]
    ribbon = [named(frames[19][528, column], drawn) for column in (80, 240, 400)]
    assert ribbon == ["red", "green", "not yet"]
