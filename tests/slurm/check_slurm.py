"""--slurm on a real Slurm, which cluster.sh starts."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch

import featbank
import heads
from featbank import FeatbankError
from featbank.backbones import BACKBONES
from featbank.backbones.weights import Pretrained
from featbank.files import file_sha256
from featbank.jobs.runner import Job, Runner
from featbank.study.folder import Study
from tests import chores
from tests.chores import wait_until
from tests.documents import document, models
from tests.helpers import run, run_json, write
from tests.slurm import slow
from tests.small import NAME
from tests.test_jobs import assert_same
from tests.test_tuning import same, weights

FEATBANK = (sys.executable, "-c", "from cli.main import featbank; featbank()")
EXTRACT = ("extract", "--backbone", slow.NAME, "--name", "set", "--views", "1", "--slurm")
USUAL = {"gpus": 0, "cpus": 1, "memory": '"2G"', "jobs": 1}


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def queued():
    return output("squeue", "--noheader", "--format=%i").split()


def configure(root, **settings):
    lines = (f"{key} = {value}\n" for key, value in (USUAL | settings).items())
    write(root / "study.toml", "[slurm]\n" + "".join(lines))


def logs(root):
    return sorted(root.glob("cache/jobs/*/*_log.out"))


def run_jobs(root, *works):
    with Runner(Study(root), None, slurm=True, command="check", options=None) as runner:
        return runner.run("Checking", [Job(f"job {n}", work) for n, work in enumerate(works)])


def begin(*arguments, stall_at):
    """Start a command, and give it with the Slurm job and the process in which it has stalled."""
    write(Path("stall"), str(stall_at))
    command = subprocess.Popen([*FEATBANK, *arguments], stderr=subprocess.PIPE, text=True)
    wait_until(lambda: Path("stalled").exists() or command.poll() is not None)
    assert command.poll() is None, command.stderr.read()
    job, process = Path("stalled").read_text().split()
    return command, job, int(process)


def stored(root):
    return {path: path.stat().st_mtime_ns for path in root.glob("bank/set.zarr/*/zarr.json")}


@pytest.fixture(autouse=True)
def _own_cluster(tmp_path, monkeypatch):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run this through cluster.sh."
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    yield
    wait_until(lambda: not queued(), limit_s=20)


@pytest.fixture
def study(study, monkeypatch):
    configure(study)
    monkeypatch.chdir(study)
    featbank.check(study, sheet=False)  # indexes the videos
    return study


def test_the_daemons_listen_on_loopback_only():
    addresses = [line.split()[3] for line in output("ss", "-Hltnp").splitlines()]
    assert sorted(addresses) == ["127.0.0.1:6817", "127.0.0.1:6818"]


def test_extraction_from_a_script_without_a_guard_equals_that_of_one_process(study):
    configure(study, jobs=2)
    shutil.rmtree(study / "cache")
    script = f"import featbank\nprint(len(featbank.extract('{NAME}', name='set', slurm=True)))"
    assert output(sys.executable, write(study / "script.py", script)) == "6\n"
    first, *others = (log.read_text() for log in logs(study))
    assert "Indexing" in first
    assert [re.search(r"(\d+)/\d+ rows", text)[1] for text in others] == ["180", "180"]
    assert_same(featbank.open_bank()["set"], featbank.extract(NAME, name="one", device="cpu"))


@pytest.mark.parametrize("name", ['it\'s a "$(touch x)" #1 `touch x`', "100%j %t %A \\n\ntouch x"])
def test_a_path_stays_text_and_slurm_gets_the_settings(tmp_path, monkeypatch, name):
    root = tmp_path / name
    asked = {"partition": '"urgent"', "account": '"lab"', "time": '"1:30:00"', "cpus": 2}
    configure(root, **asked, gpus='"pretend"', options='["--comment=it\'s 5% #1", "--no-requeue"]')
    monkeypatch.chdir(root)
    monkeypatch.syspath_prepend(root)
    assert run_jobs(root, partial(chores.die, root / "count", 0)) == ["survived"]
    (log,) = logs(root)
    assert "on cuda" in log.read_text()
    shown = output("scontrol", "show", "job", log.name.split("_")[0])
    expected = ["Partition=urgent", "Account=lab", "TimeLimit=01:30:00", "CPUs/Task=2", "Requeue=0"]
    expected += ["MinMemoryNode=2G", "gpu:pretend:1", "Comment=it's 5% #1"]
    assert [text for text in expected if text not in shown] == []
    assert not list(tmp_path.rglob("x"))


def test_a_killed_job_is_redone_and_keeps_its_finished_videos(study):
    command, _, process = begin(*EXTRACT, stall_at=20)
    before = wait_until(lambda: stored(study))
    assert len(before) < 6
    os.kill(process, signal.SIGKILL)
    assert "FAILED). Starting it again" in command.communicate()[1]
    assert command.returncode == 0
    assert before.items() < stored(study).items()
    assert_same(featbank.open_bank()["set"], featbank.extract(slow.NAME, name="one", views=1))


@pytest.mark.parametrize("how", ["preempted", "requeued"])
def test_tuning_goes_on_from_its_checkpoint(study, tmp_path, monkeypatch, how):
    configure(study, scratch='"$NODE_DISK/frames"')
    monkeypatch.setenv("NODE_DISK", str(tmp_path / "node"))
    flags = ("tune", "--backbone", slow.NAME, "--split", "none", "--steps", "9", "--batch", "8")
    command, job, _ = begin(*flags, "--name", "t", "--slurm", stall_at=8)
    if how == "preempted":
        output("sbatch", "--partition=urgent", "--exclusive", "--wrap=true")
    else:
        output("scontrol", "requeue", job)
    said = command.communicate()[1]
    assert command.returncode == 0, said
    assert ("PREEMPTED). Starting it again" in said) == (how == "preempted")
    assert re.search(r"Resuming \w+ at step [1-8]", said)
    assert list(tmp_path.glob("node/frames/*/frames/*.rgb")) and not list(
        study.glob("cache/frames")
    )
    torch.set_num_threads(1)  # as in the job: their number changes how sums are rounded
    run("featbank", *flags, "--name", "unbroken")
    assert same(weights(study), weights(study, "unbroken"))


def test_a_job_that_runs_out_of_time_is_redone(study, caplog):
    configure(study, time=1)
    assert run_jobs(study, partial(chores.linger, study / "count", 1)) == ["finished"]
    assert "TIMEOUT). Starting it again" in caplog.text


def test_a_job_that_always_dies_is_given_up(study):
    configure(study, retries=2)
    with pytest.raises(FeatbankError, match=r"FAILED.* after attempt 3.*\n.*_log\.out"):
        run_jobs(study, partial(chores.die, study / "count", 99))
    assert chores.attempts(study / "count") == 3


def test_bad_input_is_shown_once_with_the_log(study):
    configure(study, jobs=2)
    flags = ("--backbone", NAME, "--frames", 1, "--slurm")
    said = run("featbank", "extract", *flags, fails=True).stderr
    assert said.count("Error: The backbone") == 1 and "again" not in said
    assert "Traceback" in Path(re.search(r"The log of .* is (.*)", said)[1]).read_text()


def test_slurms_refusal_is_passed_on(study):
    configure(study, partition='"none"')
    said = run("featbank", *EXTRACT, fails=True).stderr
    assert said.count("invalid partition specified") == 1 and "study.toml" in said


def test_ctrl_c_cancels_running_and_waiting_jobs(study):
    configure(study, jobs=3, cpus=4)
    command, _, _ = begin(*EXTRACT, stall_at=1)
    wait_until(lambda: len(queued()) == 3)
    command.send_signal(signal.SIGINT)
    assert "Traceback" not in command.communicate()[1]
    assert command.returncode == 130
    wait_until(lambda: not queued(), limit_s=20)
    assert not stored(study)


def test_after_a_lost_terminal_the_command_waits_for_its_jobs(study):
    command, job, _ = begin(*EXTRACT, stall_at=5)
    command.send_signal(signal.SIGHUP)
    command.communicate()
    again = subprocess.Popen([*FEATBANK, *EXTRACT], stderr=subprocess.PIPE, text=True)
    assert f"already has jobs in Slurm: {job}." in again.stderr.readline()
    Path("stalled").unlink()
    assert "Extracted 0 of 6" in again.communicate()[1]
    assert (again.returncode, len(logs(study)), len(stored(study))) == (0, 1, 6)


def test_weights_are_downloaded_before_submitting(study, tmp_path, monkeypatch):
    """The job could not download them itself, as it never runs."""
    configure(study, partition='"none"')
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    online, known = write(tmp_path / "w.pt", "weights"), BACKBONES["resnet18"]
    named = {"k": Pretrained(online.as_uri(), file_sha256(online), known.normalisation)}
    monkeypatch.setitem(BACKBONES, "resnet18", replace(known, pretrained=named))
    for command in (featbank.extract, featbank.tune):
        with pytest.raises(FeatbankError, match="Slurm refused"):
            command("resnet18", slurm=True)
        (kept,) = tmp_path.glob("torch/hub/featbank/*.pt")
        kept.unlink()


def test_end_to_end_training_has_a_job_for_each_fold_and_one_to_score(study):
    configure(study, jobs=2)
    flags = ("--end-to-end", "--backbone", NAME, "--head", "linear", "--split", "2fold")
    found = run_json("heads", "train", *flags, "--steps", 60, "--batch", 8, "--slurm")
    assert found["frame"]["accuracy"] > 70  # chance: 33
    assert len(logs(study)) == 3


def test_a_report_runs_its_steps_in_order_and_a_failure_stops_no_other(study, undrawn):
    common = 'head = "linear"\nsteps = 2\nsplit = "holdout"\ntune_steps = 2\ntune_batch = 4\n'
    good, bad = 'name = "Good"\ntune = "supervised"', 'name = "Bad"\nframes = 1'
    path = document(study, f'backbone = "{NAME}"\n{common}' + models(good, bad))
    made = heads.report(path, slurm=True)
    assert [row["marks"] for row in made.rows] == [[], ["failed"]]
    (why,) = made.failed.values()
    assert "failed on volumes" in why and "_log.out" in why
    assert len(logs(study)) == 4  # a fold, both sets, and one head
