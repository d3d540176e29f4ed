import json
import math
import shutil
import struct
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

import featbank
from featbank import FeatbankError
from featbank.study.folder import Study
from featbank.video.probe import probe
from tests.data.videos.barcode import read_index, read_patch
from tests.helpers import VIDEOS, noise, run, write, write_video
from tests.small import NAME, SMALL

MANIFEST = json.loads((VIDEOS / "manifest.json").read_text(encoding="utf-8"))
GOOD = {name: want for name, want in MANIFEST["files"].items() if "frames" in want}
BAD = {name: want["refuse"] for name, want in MANIFEST["files"].items() if "refuse" in want}


@pytest.mark.parametrize("name", GOOD)
def test_awkward_videos_give_the_right_frames(name):
    frames = list(featbank.sample_frames(VIDEOS / name))
    assert [read_index(frame) for frame in frames] == GOOD[name]["frames"]
    errors = [np.subtract(read_patch(frame), GOOD[name]["patch_rgb"]) for frame in frames]
    assert np.abs(errors).max() <= MANIFEST["patch_tolerance"]
    assert math.ceil(probe(VIDEOS / name).duration_s * 5) == len(frames)


@pytest.mark.parametrize("name", BAD)
@pytest.mark.parametrize("read", [probe, lambda path: list(featbank.sample_frames(path))])
def test_bad_videos_are_refused_with_their_cause(name, read, tmp_path):
    path = shutil.copy(VIDEOS / name, tmp_path / f"clip{(VIDEOS / name).suffix}")
    with pytest.raises(FeatbankError, match=f"clip.*{BAD[name]}"):
        read(path)


@pytest.mark.parametrize("seed", range(10))
def test_any_rate_follows_the_sampling_rule(seed, tmp_path):
    random = np.random.default_rng(seed)
    source, count = int(random.choice([2, 10, 25, 50])), int(random.integers(1, 60))
    fps = Fraction(int(random.integers(1, 90)), int(random.integers(1, 4)))
    frames = [np.full((16, 16, 3), 4 * index, np.uint8) for index in range(count)]
    write_video(tmp_path / "v.mkv", frames, source)
    times = [k / fps for k in range(5000) if k / fps < Fraction(count, source)]
    expected = [min(int((time + Fraction(1, 1000)) * source), count - 1) for time in times]
    sampled = featbank.sample_frames(tmp_path / "v.mkv", fps, size=16)
    assert [round(frame.mean() / 4) for frame in sampled] == expected


def test_native_rate_gives_every_frame_at_the_size_asked_for():
    frames = list(featbank.sample_frames(VIDEOS / "phone_rotate_90.mp4", "native", "128x171"))
    assert [read_index(frame) for frame in frames] == list(range(100))
    assert (frames[0].shape, frames[0].dtype) == ((128, 171, 3), np.uint8)


@pytest.mark.parametrize("options", [{"fps": 0}, {"fps": "fast"}, {"size": 0}, {"size": "2x"}])
def test_bad_rates_and_sizes_are_refused(options):
    with pytest.raises(FeatbankError, match=r"is not a (frame rate|size)"):
        next(featbank.sample_frames(VIDEOS / "short.mp4", **options))


def indices(path, **options):
    return [read_index(frame) for frame in featbank.sample_frames(path, **options)]


def write_disc(folder, title="VTS_01", source="dvd_interlaced.vob"):
    """A title cut in three, as a disc does it, and a menu."""
    folder.mkdir(parents=True, exist_ok=True)
    data = (VIDEOS / source).read_bytes()
    for number, part in enumerate([data[:4096], data[4096:14336], data[14336:]], start=1):
        (folder / f"{title}_{number}.VOB").write_bytes(part)
    for name in (f"{title}_0.VOB", "VIDEO_TS.VOB", "VIDEO_TS.IFO", f"{title}_0.BUP"):
        write(folder / name, "menu")


def write_images(folder, frames, numbers=None):
    folder.mkdir(parents=True)
    for number, frame in zip(numbers or range(len(frames)), frames, strict=True):
        Image.fromarray(frame).save(folder / f"cam2_{number}.png")


@pytest.mark.parametrize("given", ["", "VIDEO_TS", "VIDEO_TS/VTS_01_1.VOB"])
def test_a_dvd_title_is_one_video(tmp_path, given):
    write_disc(tmp_path / "VIDEO_TS")
    assert indices(tmp_path / given) == GOOD["dvd_interlaced.vob"]["frames"]
    (tmp_path / "VIDEO_TS/VTS_01_2.VOB").unlink()
    with pytest.raises(FeatbankError, match=r"lacks VTS_01_2\.VOB"):
        indices(tmp_path / given)


def test_a_study_names_discs_and_image_folders_and_ignores_strays(tmp_path):
    videos = tmp_path / "videos"
    write_disc(videos / "one/VIDEO_TS")
    write_disc(videos / "two/video_ts")
    write_disc(videos / "two/video_ts", "vts_02", "joined_clock_reset.vob")
    write_images(videos / "stills v1.2", noise(0, 12))
    write_video(videos / "plain/a1.mkv", noise(0, 5))
    strays = [".DS_Store", "._x.mp4", "Thumbs.db", "plain/a1.jpg", "plain/a2.jpg"]
    for stray in [*strays, "stills v1.2/._cam2_3.png", "stills v1.2/cover.png"]:
        write(videos / stray, "stray")
    assert "Set 'image_fps'" in Study(tmp_path).unreadable["stills v1.2"]
    write(tmp_path / "study.toml", "image_fps = 10")
    assert {name: len(rows) for name, rows in featbank.extract(NAME, study=tmp_path).items()} == {
        "one": len(GOOD["dvd_interlaced.vob"]["frames"]),
        "two/VTS_01": len(GOOD["dvd_interlaced.vob"]["frames"]),
        "two/VTS_02": len(GOOD["joined_clock_reset.vob"]["frames"]),
        "stills v1.2": 6,
        "plain/a1": 5,
    }
    write(tmp_path / "study.toml", "image_fps = 5")
    assert len(featbank.extract(NAME, study=tmp_path)["stills v1.2"]) == 12


@pytest.mark.parametrize("fps", [5, 7, 40, "native"])
def test_numbered_images_sample_as_their_video_does(tmp_path, fps):
    write_images(tmp_path / "images", frames := noise(0, 23), range(1, 24))
    write_video(tmp_path / "v.mkv", frames, 25)
    images = featbank.sample_frames(tmp_path / "images", fps, 32, image_fps=25)
    assert np.array_equal(list(images), list(featbank.sample_frames(tmp_path / "v.mkv", fps, 32)))


def test_images_are_turned_upright_and_scaled_to_eight_bits(tmp_path):
    (picture, *_) = featbank.sample_frames(VIDEOS / "short.mp4")
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(picture)).save(tmp_path / "0.jpg", exif=exif)
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "1.png")
    turned, deep = featbank.sample_frames(tmp_path, image_fps=5)
    assert (read_index(turned), deep.mean()) == (0, 100)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.unlink(), "missing between cam2_0.png and cam2_12.png"),
        (lambda path: path.write_bytes(path.read_bytes()[:999]), "cam2_6.png: the image cannot"),
        (lambda path: path.rename(path.with_name("cam1_6.png")), "not of one numbered series"),
    ],
)
def test_a_broken_series_of_images_is_refused(tmp_path, harm, message):
    write_images(tmp_path / "v", noise(0, 4), [0, 6, 12, 18])
    assert len(list(featbank.sample_frames(tmp_path / "v", image_fps=5))) == 4
    harm(tmp_path / "v/cam2_6.png")
    with pytest.raises(FeatbankError, match=message):
        list(featbank.sample_frames(tmp_path / "v", image_fps=5))


@pytest.mark.parametrize("name", ["phone_rotate_90.mp4", "dvd_interlaced.vob", "hd_untagged.mkv"])
def test_a_crop_cuts_the_upright_picture(name):
    patch = next(featbank.sample_frames(VIDEOS / name, crop={"top": 0.8, "left": 0.3}))
    assert np.abs(patch - np.array(GOOD[name]["patch_rgb"])).max() <= MANIFEST["patch_tolerance"]


def test_what_a_crop_cuts_reaches_neither_rows_nor_tuning(study, tmp_path):
    clean = shutil.copytree(study, tmp_path / "clean")
    featbank.tune(study=study, split="none", name="whole", **SMALL)  # fills the frame cache
    for path in (study / "videos").iterdir():
        frames = np.array(list(featbank.sample_frames(path, size=32)))
        write_video(clean / "videos" / path.name, frames[:, 8:, :28].copy())
    write(study / "study.toml", "[crop]\ntop = 0.25\nright = 0.125")
    cut, expected = (featbank.tune(study=s, split="none", **SMALL)["A1"] for s in (study, clean))
    assert np.array_equal(cut, expected)
    with pytest.raises(FeatbankError, match="other settings: crop"):
        featbank.tune(study=study, split="none", name="whole", **SMALL)


@pytest.mark.parametrize("crop", ["{left = 240}", "{top = 0.5, bottom = 0.5}", "[0, 0]", "{x = 0}"])
def test_a_bad_crop_is_refused(tmp_path, crop):
    write(tmp_path / "study.toml", f"crop = {crop}")
    with pytest.raises(FeatbankError, match=r"study.toml, 'crop': .*(not a crop|no edge 'x')"):
        Study(tmp_path)


@pytest.mark.parametrize(
    "name", ["windows_media.wmv", "transport_stream.ts", "dvd_interlaced.vob", "vp9.webm"]
)
def test_a_cut_video_is_refused_unless_asked_for(tmp_path, name):
    data = (VIDEOS / name).read_bytes()
    (path := tmp_path / name).write_bytes(data[: len(data) * 3 // 4 + 1])
    with pytest.raises(FeatbankError, match=r"truncated.*accept_truncated"):
        indices(path)
    found = indices(path, accept_truncated=True)[:-1]  # the last frame may be half there
    assert 0 < len(found) < len(GOOD[name]["frames"]) - 1
    assert found == GOOD[name]["frames"][: len(found)]


def test_a_study_accepts_only_the_cut_videos_that_it_names(tmp_path):
    (tmp_path / "videos").mkdir()
    for name in ("truncated_matroska.mkv", "truncated_riff.avi"):
        shutil.copy(VIDEOS / name, tmp_path / "videos")
    write(tmp_path / "study.toml", 'accept_truncated = ["truncated_riff.avi"]')
    errors = run("featbank", "extract", "--study", tmp_path, "--backbone", NAME, fails=True).stderr
    assert "truncated_matroska.mkv: the video is truncated" in errors
    assert list(*featbank.open_bank(tmp_path).values()) == ["truncated_riff"]
    for setting, refused in (("accept_truncated = true", 0), ("", 2)):
        write(tmp_path / "study.toml", setting)
        assert len(Study(tmp_path).unreadable) == refused


def test_a_capture_that_starts_between_key_frames_has_the_length_that_it_shows(tmp_path):
    (path := tmp_path / "v.ts").write_bytes((VIDEOS / "transport_stream.ts").read_bytes()[1880:])
    found = indices(path)
    assert found[0] > 0
    assert math.ceil(probe(path).duration_s * 5) == len(found)


@pytest.mark.parametrize(
    ("name", "text"), [("v.nfo", "notes\n" * 999), ("v.mp4", "ffconcat version 1.0\nfile a.mp4\n")]
)
def test_text_and_playlists_are_not_videos(tmp_path, name, text):
    shutil.copy(VIDEOS / "short.mp4", tmp_path / "a.mp4")
    with pytest.raises(FeatbankError, match="not a video"):
        indices(write(tmp_path / name, text))


def test_huge_frames_are_refused_from_the_header(tmp_path):
    write(tmp_path / "v.y4m", "YUV4MPEG2 W9000 H9000 F25:1\nFRAME\n")
    header = struct.pack("<2sI4xIIiiHH24x", b"BM", 54, 54, 40, 9000, 9000, 1, 24)
    (tmp_path / "1.bmp").write_bytes(header)
    for path in (tmp_path / "v.y4m", tmp_path):
        with pytest.raises(FeatbankError, match="9000×9000 is over the limit"):
            indices(path, image_fps=5)
