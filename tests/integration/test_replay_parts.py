import math

from firstspin.evaluation.replay.log import Log
from firstspin.readers import read
from firstspin.settings import Settings
from firstspin_services.runner import replay_parts
from firstspin_services.runner.replay import replay

DAY = 86_400


async def test_two_processes_record_what_one_does(data, tmp_path, monkeypatch):
    first_batch = next(iter(read(data / "logs/year.tsv").batches(skips=True)))
    log = Log([first_batch.sort("time").head(3_000)], tmp_path)
    job = replay_parts.Job(log, Settings(), {}, log.users, -math.inf, math.inf, 7 * DAY)
    assert {job.is_earlier(step) for step in job.steps() if step.refit} == {True, False}

    monkeypatch.setattr(replay_parts, "SHARED_FROM", 0)
    shared = await replay_parts.record(job, lambda _: None)
    alone = await replay(job.steps(), job.settings, {}, job.is_wanted)
    assert alone.lists
    assert shared == alone
    assert list(shared.lists) == list(alone.lists)
