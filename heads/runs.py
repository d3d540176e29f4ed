"""Runs on disk: settings, scores, held-out probabilities and weights."""

import json
import shutil
from collections.abc import Collection
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import safe_open

from featbank.bank import Bank
from featbank.errors import FeatbankError, UnknownName
from featbank.files import file_sha256, is_intact, publish, sealed, staging
from featbank.study.folder import Study
from featbank.timeline import Number, Timeline
from heads.outcome import Arrays
from heads.planning import Planner
from heads.predictions import Predictions
from heads.settings import Settings
from heads.spool import write_safetensors

if TYPE_CHECKING:
    from heads.model import Model
    from heads.use.live.stream import Stream
    from heads.use.recogniser import Recogniser

FORMAT_VERSION = 1
RECORD, PROBABILITIES, WEIGHTS = "run.json", "probabilities.safetensors", "weights.safetensors"
RETRAIN = "Run the `heads train` command that made it again"


class DamagedRun(FeatbankError):
    """A run of ours that training again repairs."""


class Run:
    """One head, cross-validated on one task."""

    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        try:
            self.record: dict[str, Any] = json.loads((path / RECORD).read_bytes())
            if self.record["format"] > FORMAT_VERSION:
                raise FeatbankError(f"{path}: made by a newer featbank. Upgrade to read it.")
            if not is_intact(self.record):
                raise ValueError("the record differs from its checksum")
            self.settings = Settings.from_json(self.record["settings"])
        except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            if (path / PROBABILITIES).exists() and (path / WEIGHTS).exists():
                raise DamagedRun(f"{path / RECORD}: damaged. {RETRAIN}.") from None
            raise FeatbankError(f"{path}: not a run of ours. Move it away.") from None

    def verify(self) -> None:
        """Refuse a run whose probabilities or weights are not as they were written."""
        if self._damaged:
            raise DamagedRun(f"{self._damaged[0]}: damaged or missing. {RETRAIN}.")

    @cached_property
    def _damaged(self) -> list[Path]:
        hashes = {self.path / name: sha for name, sha in self.record.get("files", {}).items()}
        return [path for path in hashes if not path.exists() or file_sha256(path) != hashes[path]]

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """`frame`, `frame_pooled`, `clip` and `gesture`, in percent, as means over seeds."""
        return dict(self.record["scores"])

    @property
    def marked_name(self) -> str:
        """The name as every table shows it: with whatever flatters the scores."""
        return self.name + "".join(f" ({mark})" for mark in self.record["marks"])

    @property
    def held_out(self) -> list[str]:
        return sorted(video for fold in self.record["folds"] for video in fold["test"])

    def predictions(self, video: str, seed: int | None = None) -> Predictions:
        """What the fold that held a video out says of it, on the study's scoring grid."""
        seed = self.settings.seeds[0] if seed is None else seed
        if video not in self.held_out:
            raise UnknownName("held-out video", video, self.held_out)
        if seed not in self.settings.seeds:
            raise UnknownName("seed", str(seed), map(str, self.settings.seeds))
        self.verify()
        with safe_open(self.path / PROBABILITIES, "numpy") as file:
            probabilities = file.get_tensor(f"{seed}/{video}")
        timeline = Timeline(Fraction(self.record["fps"]), len(probabilities))
        return Predictions(timeline, tuple(self.record["gestures"]), probabilities)

    def model(self, seed: int, fold: int) -> "Model":
        """What one seed trained on one fold of a run on the bank, on the CPU."""
        from heads.model import Model  # imports torch

        self.verify()
        with safe_open(self.path / WEIGHTS, "pt") as file:
            prefix, keys = f"{seed}/{fold}/", file.keys()
            weights = {k[len(prefix) :]: file.get_tensor(k) for k in keys if k.startswith(prefix)}
        return Model.restore(self.record["folds"][fold]["model"], weights)

    @cached_property
    def recogniser(self) -> "Recogniser":
        """The run joined to its backbones. `heads.open_recogniser` offers more choices."""
        from heads.use.recogniser import open_recogniser  # imports torch

        return open_recogniser(self, study=self.path.absolute().parent.parent)

    def predict(self, video: str | Path) -> Predictions:
        """For any video: a path, or the name of one in the study."""
        return self.recogniser.predict(video)

    def stream(self, fps: Number | None = None) -> "Stream":
        """Start on a live source, whose frames go to `push`."""
        return self.recogniser.stream(fps)

    def export(self, path: str | Path) -> Path:
        return self.recogniser.export(path)

    def summary(self) -> dict[str, Any]:
        """What `heads train --json` prints."""
        settings = self.settings.to_json()
        return {
            "run": self.name,
            **{
                key: settings[key]
                for key in ("task", "features", "head", "split", "annot", "recipe", "seeds")
            },
            **{
                key: self.record[key]
                for key in ("marks", "by_subject", "lookback_s", "lookahead_s")
            },
            "videos": len(self.held_out),
            **self.scores,
        }

    def staleness(self, planner: Planner) -> str | None:
        """Why training again could give other numbers, if it could."""
        try:
            self.verify()
            now = planner.plan(self.settings, self.name).inputs()
        except FeatbankError as error:
            return str(error).split("\n")[0]
        changed = [key for key in now if now[key] != self.record["inputs"][key]]
        return f"Its {' and '.join(changed)} changed." if changed else None

    def __repr__(self) -> str:
        accuracy = self.scores["frame"].get("accuracy")
        return f"<Run '{self.name}'" + (
            ">" if accuracy is None else f": {accuracy:.1f}% of frames>"
        )


def save_run(path: Path, record: dict[str, Any], probabilities: Arrays, weights: Arrays) -> Run:
    """Write a run whole, in place of any run of that name. A user's files in it stay."""
    with staging(path.parent) as staged:
        with suppress(FileNotFoundError):
            ours = {RECORD, PROBABILITIES, WEIGHTS}
            shutil.copytree(
                path,
                staged,
                symlinks=True,
                ignore=lambda folder, _: ours if Path(folder) == path else (),
                dirs_exist_ok=True,
            )
        write_safetensors(staged / PROBABILITIES, probabilities)
        write_safetensors(staged / WEIGHTS, weights)
        files = {name: file_sha256(staged / name) for name in (PROBABILITIES, WEIGHTS)}
        whole = sealed({"format": FORMAT_VERSION} | record | {"files": files})
        (staged / RECORD).write_text(json.dumps(whole, ensure_ascii=False), encoding="utf-8")
        publish(staged, path)
    return Run(path)


def list_runs(study: str | Path = ".") -> list[Run]:
    return [Run(path) for path in _paths(study).values()]


def read_run(path: Path) -> Run | None:
    """None if no run can be read there. Training says what is wrong with a damaged one."""
    try:
        return Run(path)
    except FeatbankError:
        return None


def readable_runs(study: str | Path) -> dict[str, Run]:
    """For work on one run, which the damage of another must not stop."""
    return {name: run for name, path in _paths(study).items() if (run := read_run(path))}


def load(
    run: str | Path, study: str | Path = ".", *, allow: Collection[str] = ()
) -> "Run | Recogniser":
    """A run, or a model file, which may import only the 'module:name' code in `allow`."""
    if not is_model_file(run, study):
        return find_run(run, study)
    from heads.use.recogniser import open_recogniser  # imports torch

    return open_recogniser(run, study=study, allow=allow)


def is_model_file(name: str | Path, study: str | Path) -> bool:
    """A run of the study comes before a file of the same name."""
    return str(name) not in _paths(study) and Path(name).expanduser().is_file()


def find_run(run: str | Path, study: str | Path = ".") -> Run:
    """A run of the study by its name, or any run by its folder."""
    paths = _paths(study)
    if str(run) in paths:
        return Run(paths[str(run)])
    if Path(run, RECORD).is_file():
        return Run(Path(run))
    raise UnknownName("run", str(run), paths)


def remove_set(name: str, study: str | Path = ".") -> None:
    """Delete a feature set, unless a run uses it."""
    if users := [run.name for run in list_runs(study) if name in run.record["uses"]]:
        raise FeatbankError(
            f"The set '{name}' is used by these runs: {', '.join(users)}. "
            "Delete their folders under runs/ first."
        )
    Bank(Study(study).bank_path).delete(name)


def _paths(study: str | Path) -> dict[str, Path]:
    records = sorted((Study(study).root / "runs").glob(f"[!.]*/{RECORD}"))
    return {record.parent.name: record.parent for record in records}
