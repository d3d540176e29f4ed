"""Deciding where a command's jobs run, and waiting for them."""

import logging
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event, Lock
from typing import Generic, Self, TypeVar

from featbank.errors import FeatbankError
from featbank.files import digest
from featbank.jobs.local import Worker
from featbank.jobs.pool import Pool, Slot
from featbank.jobs.slurm import Cluster, SlurmJob
from featbank.progress import progress
from featbank.study.folder import Study
from featbank.waiting import results

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
Devices = str | Sequence[str] | None  # one, or several in a list or with commas
LOCAL_RETRIES = 1


@dataclass(frozen=True)
class Job(Generic[Result]):
    """`work` is given a device. It must pickle, and be safe to kill and to repeat."""

    name: str
    work: Callable[[str | None], Result]


class Runner:
    """Runs one command's jobs, from any thread. Leaving its `with` block ends those that remain."""

    def __init__(
        self, study: Study, device: Devices, *, slurm: bool, command: str, options: object
    ) -> None:
        """`command` and `options` tell the same command from any other."""
        self.study, self._named = study, device_names(device)
        self._name = f"featbank-{command}-{digest(study.root.resolve(), options)[:6]}"
        # Another process cannot import a network from the user's script or notebook.
        self._is_tied = "__main__:" in repr(options)
        if slurm and self._is_tied:
            raise FeatbankError("A Slurm job cannot import __main__. Put the network in a module.")
        if slurm and len(self._named) > 1:
            raise FeatbankError("A Slurm job has one device. Set 'jobs' under [slurm] instead.")
        self._cluster = Cluster(study.config.slurm, self._name) if slurm else None
        self._devices: Sequence[str | None] = ()
        self._pool: Pool | None = None
        self._lock, self._closed = Lock(), Event()

    def __enter__(self) -> Self:
        try:
            if self._cluster:
                self._cluster.wait_for_earlier_jobs()
            self.index(self.study)
        except BaseException as error:
            self.__exit__(type(error))
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._closed.set()
        if self._pool:
            self._pool.close()
        if self._cluster and kind is KeyboardInterrupt:
            self._cluster.cancel_all()

    @property
    def devices(self) -> Sequence[str | None]:
        """One for each job that can run at once. Asking may import torch."""
        with self._lock:
            self._devices = self._devices or self._find_devices()
            return self._devices

    @property
    def uses_slurm(self) -> bool:
        return self._cluster is not None

    @property
    def is_here(self) -> bool:
        """Whether jobs run in this process, one after another."""
        return not self.uses_slurm and len(self.devices) == 1

    def run(self, title: str, jobs: Sequence[Job[Result]]) -> list[Result]:
        """Each job's result. The first job that fails for good ends the others."""
        if not jobs or self.is_here:
            return [job.work(self.devices[0]) for job in jobs]
        pool, given_up = self._open_pool(), Event()
        try:
            futures = [pool.submit(job.name, job.work, given_up) for job in jobs]
            with progress(title, len(jobs), "jobs") as advance:
                for future in futures:
                    future.add_done_callback(lambda done: done.exception() or advance(1))
                return results(futures)
        finally:
            given_up.set()

    def each(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Map a function that runs jobs: in order, or all at once if the jobs run elsewhere."""
        if len(items) < 2 or self.is_here:
            return list(map(function, items))
        threads = ThreadPoolExecutor(len(items))
        futures: list[Future[Result]] = [threads.submit(function, item) for item in items]
        threads.shutdown(wait=False)  # after an error, they end with the pool
        return results(futures)

    def index(self, study: Study) -> None:
        """Spare the login node the reading of new videos."""
        if self.uses_slurm and study.has_new_videos():
            self.run("Indexing", [Job("index", partial(_index, study))])

    def _find_devices(self) -> Sequence[str | None]:
        if self._cluster:
            settings = self._cluster.settings
            return (self._named or ["cuda" if settings.gpus else "cpu"]) * settings.jobs
        from featbank.devices import find_devices  # only now is torch worth importing

        found = find_devices(self._named)
        if self._is_tied and len(found) > 1:
            log.info("Using only %s: other processes cannot import __main__.", found[0])
            return found[:1]
        return found

    def _open_pool(self) -> Pool:
        devices = list(map(str, self.devices))
        with self._lock:
            if self._pool is None:
                area = (self.study.root / "cache" / "jobs").absolute()
                area.mkdir(parents=True, exist_ok=True)
                folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=area))
                slots: list[Slot]
                if cluster := self._cluster:
                    slots = [SlurmJob(cluster, device, folder) for device in devices]
                else:
                    slots = [Worker(devices, number, folder) for number in range(len(devices))]
                retries = cluster.settings.retries if cluster else LOCAL_RETRIES
                self._pool = Pool(slots, folder, retries, self._closed)
                log.info("Running jobs %d at a time. Their logs are in %s", len(slots), folder)
            return self._pool


def device_names(device: Devices) -> list[str]:
    """Empty where the choice is ours."""
    if device is None or device == "auto":
        return []
    return [name.strip() for name in (device.split(",") if isinstance(device, str) else device)]


def _index(study: Study, device: str | None) -> int:
    return len(study.facts)
