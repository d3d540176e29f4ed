import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch

import featbank
from featbank import FeatbankError
from featbank.backbones import BACKBONES
from featbank.backbones.i3d.network import I3D
from tests.helpers import SIZES, TINY, TINY_FLAGS, VIDEOS, add_trial, load, noise, run, write_video

FEATBANK = [sys.executable, "-c", "from cli.main import featbank; featbank()"]


@pytest.fixture
def frames(tmp_path):
    write_video(tmp_path / "videos/v.mkv", found := noise(0, 40))
    return found


@pytest.fixture(scope="module")
def network():
    return load("i3d")


def plain_maps(network, frames, length=8, stride=1):
    ends = np.arange(len(frames))[:, None]
    volumes = frames[np.maximum(ends - stride * np.arange(length)[::-1], 0)]
    with torch.no_grad():
        return network(torch.from_numpy(volumes).permute(0, 4, 1, 2, 3) / 127.5 - 1)


def assert_plain(rows, network, frames, tolerance=1e-4, **geometry):
    expected = plain_maps(network, frames, **geometry).mean((2, 3, 4)).numpy()
    assert rows.shape == expected.shape
    assert np.linalg.norm(rows - expected) < tolerance * np.linalg.norm(expected)


@pytest.mark.parametrize(("length", "stride"), [(8, 1), (3, 9)])
def test_row_k_is_the_volume_that_ends_at_sample_k(tmp_path, frames, network, length, stride):
    rows = featbank.extract("i3d", study=tmp_path, frames=length, stride=stride, **TINY)["v"]
    assert_plain(rows, network, frames, length=length, stride=stride)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("backbone", BACKBONES)
def test_a_gpu_gives_the_rows_of_the_cpu(tmp_path, frames, backbone):
    options = {
        "study": tmp_path,
        "weights": "random",
        "size": SIZES.get(backbone, 64),
        "grid": 2,
        "views": 2,
    }
    cpu, gpu = (featbank.extract(backbone, name=d, device=d, **options) for d in ("cpu", "cuda"))
    assert gpu.videos["v"].precision == "float16"
    assert np.linalg.norm(gpu.grid("v", 1) - cpu.grid("v", 1)) < 1e-2 * np.linalg.norm(
        cpu.grid("v", 1)
    )


def test_the_grid_holds_pooled_cells(tmp_path, network):
    write_video(tmp_path / "videos/v.mkv", frames := noise(0, 3, size=96))
    found = featbank.extract("i3d", study=tmp_path, grid=2, **TINY | {"size": 96})
    cells = torch.nn.functional.adaptive_avg_pool2d(plain_maps(network, frames).mean(2), 2)
    np.testing.assert_allclose(found.grid("v"), cells.permute(0, 2, 3, 1), atol=1e-3)


def test_views_are_seeded_by_video_and_view_and_constant_over_time(tmp_path):
    write_video(tmp_path / "videos/still.mkv", noise(0, 1).repeat(300, axis=0))
    first, again = (
        featbank.extract("resnet18", study=tmp_path, name=n, views=3, **TINY) for n in "ab"
    )
    views = [first.rows("still", view) for view in range(3)]
    for view, rows in enumerate(views):
        assert np.array_equal(rows, again.rows("still", view))
        np.testing.assert_allclose(rows, rows[:1].repeat(300, axis=0), atol=1e-4)
        assert not np.allclose(rows, views[view - 1], atol=1e-2)


def test_only_what_is_missing_or_stale_is_extracted(banked):
    def extract():
        flags = ("--backbone", "resnet18", "--grid", 2, "--views", 2, *TINY_FLAGS)
        return run("featbank", "extract", "--study", banked, *flags).stderr

    assert "Extracted 0 of 6" in extract()  # although the study is a copy
    before = dict(featbank.open_bank(banked)["resnet18"])
    add_trial(banked, "A1", seed=1)
    add_trial(banked, "D1", seed=2)
    (banked / "videos/B1.mkv").unlink()
    assert "Extracted 2 of 6" in extract()
    after = featbank.open_bank(banked / "bank")["resnet18"]
    assert [video for video in before if not np.array_equal(before[video], after[video])] == ["A1"]
    assert len(after) == 7


def test_other_settings_under_one_name_are_refused(banked):
    with pytest.raises(FeatbankError, match=r"grid is 2, not 3; views is 2, not 3.*--name"):
        featbank.extract("resnet18", study=banked, grid=3, **TINY)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"backbone": "i3e"}, "Did you mean 'i3d'"),
        ({"weights": "kinetic"}, "no such weights file.*kinetics, random"),
        ({"backbone": "dinov2", "size": 160}, "multiple of 14"),
        ({"backbone": "resnet18", "frames": 8}, "one frame at a time"),
        ({"views": 0}, "--views must be from 1"),
        ({"name": "../x"}, "cannot name a feature set"),
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, frames, options, message):
    with pytest.raises(FeatbankError, match=message):
        featbank.extract(study=tmp_path, **TINY | options)
    assert not (tmp_path / "bank").exists()


def test_a_bad_video_is_named_and_the_others_are_extracted(tmp_path, frames):
    shutil.copy(VIDEOS / "audio_only.mp4", tmp_path / "videos/a.mp4")
    data = bytearray((VIDEOS / "h264_25fps.mp4").read_bytes())
    data[3000:6000] = bytes(3000)  # only decoding shows this
    (tmp_path / "videos/b.mp4").write_bytes(data)
    errors = run("featbank", "extract", "--study", tmp_path, *TINY_FLAGS, fails=True).stderr
    assert "a.mp4: the file has no video stream" in errors
    assert "b.mp4: the video is damaged" in errors
    assert list(featbank.open_bank(tmp_path)["i3d"]) == ["v"]


def test_batches_shrink_when_memory_runs_out(tmp_path, frames, network, monkeypatch, caplog):
    fast = I3D.fast

    def cramped(self, *arguments):
        mapper = fast(self, *arguments)

        def limited(samples):
            if len(samples) > 7 + 3:
                raise torch.OutOfMemoryError
            return mapper(samples)

        return limited

    monkeypatch.setattr(I3D, "fast", cramped)
    assert_plain(featbank.extract(study=tmp_path, **TINY)["v"], network, frames)
    assert "fast path" not in caplog.text


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda plain, x: plain(x) * 1.1, "differs"),
        (lambda plain, x: plain(x.flip(0)).flip(0), "differs"),  # each volume runs backwards
        (lambda plain, x: plain(x).flip(0), "differs"),
        (lambda plain, x: plain.no_such_kernel, "no_such_kernel"),
    ],
)
def test_a_faulty_fast_path_is_dropped(
    tmp_path, frames, network, monkeypatch, caplog, fault, message
):
    monkeypatch.setattr(I3D, "fast", lambda self, g, *_: lambda x: fault(self.plain(g), x))
    assert_plain(featbank.extract(study=tmp_path, **TINY)["v"], network, frames)
    assert message in caplog.text
    assert "Going on with plain operations" in caplog.text


def test_help_and_a_repeated_extraction_import_nothing_heavy(banked):
    again = ["extract", "--study", banked, "--backbone", "resnet18", "--grid", 2, "--views", 2]
    for arguments in (["extract", "--help"], [*again, *TINY_FLAGS]):
        command = [FEATBANK[0], "-X", "importtime", *FEATBANK[1:], *map(str, arguments)]
        log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
        assert "click" in imported
        assert not imported & {"torch", "sklearn", "zarr"}


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_an_interruption_loses_only_the_videos_in_progress(tmp_path, network, how):
    videos = {f"v{seed}": noise(seed, 8 if seed == 0 else 60) for seed in range(4)}
    for name, frames in videos.items():
        write_video(tmp_path / f"videos/{name}.mkv", frames)
    command = [*FEATBANK, "extract", "--study", *map(str, (tmp_path, *TINY_FLAGS, "--views", 1))]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not any(tmp_path.glob("bank/i3d.zarr/v0*")) and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(getattr(signal, how))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == {"SIGINT": 130, "SIGKILL": -9}[how]
    assert 0 < len(featbank.open_bank(tmp_path)["i3d"]) < len(videos)
    finished = featbank.extract(study=tmp_path, views=1, **TINY)
    for name, frames in videos.items():
        assert_plain(finished[name], network, frames)
    assert not [path for path in (tmp_path / "bank/.staging").iterdir() if path.is_dir()]
