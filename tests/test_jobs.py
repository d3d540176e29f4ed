"""Shards, and jobs in other processes. tests/slurm/ has the same on a real Slurm."""

import os
import shutil
import socket
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from filelock import FileLock

import featbank
import heads
from featbank import FeatbankError
from featbank.backbones import BACKBONES
from featbank.backbones.weights import Pretrained
from featbank.files import file_sha256, staging
from featbank.jobs.runner import Job, Runner
from featbank.study.folder import Study
from tests import chores
from tests.documents import document, models
from tests.helpers import noise, run, run_json, write, write_video
from tests.processes import finish, start
from tests.small import NAME, SMALL

LENGTHS = (50, 40, 30, 30, 20, 20, 10)  # four parts of 50


def run_jobs(root, *works, device="cpu,cpu"):
    with Runner(Study(root), device, slurm=False, command="test", options=None) as runner:
        return runner.run("Testing", [Job(f"job {n}", work) for n, work in enumerate(works)])


def extract(study, name, shard=None, weights=None):
    return featbank.extract(
        NAME, study=study, name=name, shard=shard, weights=weights, device="cpu"
    )


def assert_same(ours, theirs):
    assert [list(fold) for fold in ours.folds] == [list(fold) for fold in theirs.folds]
    for a, b in zip(ours.folds, theirs.folds, strict=True):
        for video in a:
            for view in range(a.spec.views):
                np.testing.assert_allclose(a.rows(video, view), b.rows(video, view), 1e-4, 1e-5)


@pytest.fixture
def uneven(tmp_path):
    for number, length in enumerate(LENGTHS):
        write_video(tmp_path / f"videos/v{number}.mkv", noise(number, length, 16))
    return tmp_path


def test_four_shards_at_once_give_the_bank_of_one_process(study):
    tuned = featbank.tune(study=study, name="tuned", split="2fold", **SMALL | {"steps": 1})
    for whole, weights in ((extract(study, "plain"), None), (tuned, "tuned")):
        name = f"{whole.name}-shards"
        shards = [start(extract, study, name, f"{index}/4", weights) for index in range(4)]
        assert finish(*shards) == [0] * 4
        assert_same(featbank.open_bank(study)[name], whole)
    assert not any(featbank.verify(study).values())


def test_shards_are_balanced_and_the_same_whichever_have_finished(uneven):
    apart = [set(extract(uneven, f"only{index}", (index, 4))) for index in range(4)]
    assert [sum(LENGTHS[int(video[1])] for video in part) for part in apart] == [50] * 4
    done = set()
    for index in (3, 1, 4, 2):  # counted from 1
        done |= apart[index % 4]
        flags = ("--backbone", NAME, "--name", "set", "--shard", f"{index}/4", "--device", "cpu")
        run("featbank", "extract", "--study", uneven, *flags)
        assert set(featbank.open_bank(uneven)["set"]) == done
    assert len(extract(uneven, "spare", "8/9")) == 0


@pytest.mark.parametrize("shard", ["5/4", "0/0", "2", "-1/4", "a/b"])
def test_a_bad_shard_is_refused(tmp_path, shard):
    with pytest.raises(FeatbankError, match="--shard takes I/N"):
        extract(tmp_path, "set", shard)


def test_jobs_run_at_once_in_one_process_for_each_device(tmp_path, caplog):
    found = run_jobs(tmp_path, *(partial(chores.meet, tmp_path / "count", n) for n in range(5)))
    numbers, devices, processes = zip(*found, strict=True)
    assert (numbers, set(devices)) == (tuple(range(5)), {"cpu"})
    assert len(set(processes) - {os.getpid()}) == 2
    assert caplog.messages.count("Met another.") == 1


def test_a_job_that_dies_is_redone_but_not_for_ever(tmp_path):
    assert run_jobs(tmp_path, partial(chores.die, tmp_path / "once", 1)) == ["survived"]
    with pytest.raises(FeatbankError, match=r"job 0 failed \(ValueError: out of luck\)"):
        run_jobs(tmp_path, partial(chores.stumble, tmp_path / "always"))
    assert chores.attempts(tmp_path / "always") == 2


def test_bad_input_is_shown_once_with_its_log_and_ends_the_other_jobs(tmp_path):
    ours, other = tmp_path / "ours", tmp_path / "other"
    with pytest.raises(FeatbankError, match=r"^Bad input\.\nThe log of job 1 is ") as raised:
        run_jobs(tmp_path, partial(chores.linger, other, 1), partial(chores.refuse, ours, other))
    assert "Traceback" in (tmp_path / str(raised.value).partition(" is ")[2]).read_text()
    assert chores.attempts(ours) == 1
    if sys.platform != "win32":
        with pytest.raises(ProcessLookupError):
            os.kill(int(other.read_text()), 0)


def test_a_report_on_two_devices_equals_one_on_one(study, tmp_path, undrawn):
    common = f'backbone = "{NAME}"\nhead = "linear"\nsteps = 2\nsplit = "2fold"\n'
    tuned = 'tune = "supervised"\ntune_steps = 2\ntune_batch = 4'
    document(study, common + models(tuned, 'name = "Joint"\nend_to_end = true\nbatch = 4'))
    twin = shutil.copytree(study, tmp_path / "twin")
    spread = heads.report("paper.md", study=study, device=["cpu", "cpu"])
    here = heads.report("paper.md", study=twin, device="cpu")
    assert (spread.failed, len(spread.runs)) == ({}, 2)
    assert len(list(study.glob("cache/jobs/*/*.log"))) == 2
    assert not (twin / "cache/jobs").exists()
    for ours, theirs in zip(spread.runs, here.runs, strict=True):
        a, b = (found.predictions("A1").probabilities for found in (ours, theirs))
        np.testing.assert_allclose(a, b, atol=1e-3)
    (joint,) = (found for found in spread.runs if found.settings.end_to_end)
    seconds = [float(path.read_text()) for path in study.glob(f"bank/{joint.name}.*/*.seconds")]
    assert len(seconds) == 2 and joint.record["training_s"] > sum(seconds) > 0


def test_a_network_from_the_users_script_stays_in_its_process(uneven, monkeypatch):
    monkeypatch.setattr("__main__.build", sys.modules["tests.small"].build, raising=False)
    assert len(featbank.extract("__main__:build", study=uneven, device="cpu,cpu")) == len(LENGTHS)


def test_each_gpu_gets_a_process_that_sees_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    found = run_jobs(tmp_path, *[partial(chores.visible, tmp_path / "count")] * 2, device=None)
    assert sorted(found) == [("cuda", "3"), ("cuda", "5")]


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_every_gpu_is_used_by_default(uneven):
    spread = featbank.extract(NAME, study=uneven, name="spread")
    assert len(list(uneven.glob("cache/jobs/*/*.log"))) > 1
    assert_same(spread, featbank.extract(NAME, study=uneven, name="one", device="cuda:1"))


def test_another_hosts_staging_is_spared_until_it_is_old(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "another")
        with staging(tmp_path) as staged:
            folder = staged.parent
    theirs = write(folder / "rows", "in use, with a lock that we cannot see")
    lock = write(folder.with_suffix(".lock"), "")
    with staging(tmp_path):
        assert theirs.exists()
    os.utime(lock, (0, 0))
    with staging(tmp_path):
        assert not theirs.exists()


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('partiton = "gpu"', "Did you mean 'partition'"),
        ('time = "4 hours"', "for 'time', expected minutes"),
        ("time = 04:00:00", "for 'time', .* in quotes"),
        ("gpus = 4", "raise 'jobs'"),
        ("memory = 32", "with its unit"),
        ("jobs = 0", "from 1 to"),
        ('account = "a\\necho"', "for 'account'"),
        ('options = ["--qos=a\\necho"]', "for 'options'"),
        ('options = ["--time=5"]', "Set 'time'"),
        ('options = ["--array=1-4"]', "cannot be set"),
    ],
)
def test_the_slurm_table_is_checked(tmp_path, toml, message):
    write(tmp_path / "study.toml", f"[slurm]\n{toml}")
    with pytest.raises(FeatbankError, match=f"study.toml, 'slurm': .*{message}"):
        featbank.check(tmp_path)


def test_slurm_without_a_cluster_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (
        "login node" in run("featbank", "tune", "--study", tmp_path, "--slurm", fails=True).stderr
    )


def test_downloaded_weights_serve_offline(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    online, i3d = write(tmp_path / "w.pt", "weights"), BACKBONES["i3d"]
    named = {"k": Pretrained(online.as_uri(), file_sha256(online), i3d.normalisation)}
    monkeypatch.setitem(BACKBONES, "i3d", replace(i3d, pretrained=named))
    found = run_json("featbank", "download", "--backbone", "i3d", "--backbone", "flow")
    online.unlink()
    kept = featbank.download()["i3d"]
    assert (found, kept.read_text()) == ({"i3d": str(kept)}, "weights")
    with pytest.raises(FeatbankError, match="Choose from: k"):
        featbank.download("i3d", weights="other")


def linger_in_jobs(root):
    run_jobs(root, partial(chores.hold, root / "held"))


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_workers_end_with_a_command_that_is_killed(tmp_path):
    command = start(linger_in_jobs, tmp_path)
    chores.wait_until((tmp_path / "held").exists)
    command.kill()
    with FileLock(tmp_path / "held.lock", timeout=30):
        assert finish(command) == [-9]
