"""Shares a long replay between two processes, and gives the lists that one would.

A list rests only on the listens before it and on the latest fit. So one process serves the log's
earlier part and stops, while the other only counts that part and serves the rest.
"""

import math
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from firstspin.evaluation.replay.log import Log, Step, steps
from firstspin.evaluation.replay.scoring import Recording
from firstspin.settings import Settings
from firstspin_services.runner.children import Child, started
from firstspin_services.runner.collecting import collect_less_often
from firstspin_services.runner.process import run_until_stopped
from firstspin_services.runner.replay import replay

SHARED_FROM = 100_000  # listens; a shorter log is done before a second process has started
EARLIER_SHARE = 0.6  # of the listens; over half, since the other process must count them too


@dataclass(frozen=True)
class Job:
    log: Log
    settings: Settings
    avatars: Mapping[str, Path]
    users: Collection[str]  # those who are served
    since: float
    until: float
    period: int

    def steps(self) -> Iterator[Step]:
        return steps(self.log.frames(self.until), self.period, self.settings.train_every)

    def is_wanted(self, user: str, at: float) -> bool:
        return at >= self.since and user in self.users

    def is_earlier(self, step: Step) -> bool:
        """The later part begins with a refit, so it needs no model of the earlier part's."""
        return step.fitted_on < EARLIER_SHARE * self.log.listens


async def record(job: Job, advance: Callable[[int], object]) -> Recording:
    # With pictures a list also rests on earlier visits, at which neighborhoods were found.
    is_whole = job.avatars or job.until < math.inf or job.log.listens < SHARED_FROM
    if is_whole or os.cpu_count() == 1:
        return await replay(job.steps(), job.settings, job.avatars, job.is_wanted, advance)

    with tempfile.TemporaryDirectory(prefix="firstspin-part-") as folder:
        (file := Path(folder, "job")).write_bytes(pickle.dumps(job))
        earlier = Child("The replay", [sys.executable, "-P", "-m", __name__, str(file)])
        script = (
            replace(step, refit=False, visits=[]) if job.is_earlier(step) else step
            for step in job.steps()
        )
        async with started(earlier):
            later = await replay(script, job.settings, {}, job.is_wanted, advance)
            await earlier.finished()
        later.put_first(pickle.loads(file.with_name("recording").read_bytes()))
        return later


async def _record_earlier_part(file: Path) -> None:
    job: Job = pickle.loads(file.read_bytes())
    script = takewhile(job.is_earlier, job.steps())
    recording = await replay(script, job.settings, {}, job.is_wanted)
    file.with_name("recording").write_bytes(pickle.dumps(recording))


if __name__ == "__main__":
    collect_less_often()
    run_until_stopped(_record_earlier_part(Path(sys.argv[1])))
