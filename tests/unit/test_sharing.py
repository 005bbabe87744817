import asyncio

import pytest

from firstspin.store.sharing import SharedStep


class Doubling:
    """A step that ends only when the test lets it."""

    def __init__(self):
        self.runs, self._ends = [], asyncio.Queue()

    async def __call__(self, *items):
        self.runs.append(items)
        if fault := await self._ends.get():
            raise fault
        return [2 * item for item in items]

    def end(self, *faults):
        for fault in faults:
            self._ends.put_nowait(fault)


async def callers(step, *items_of_each):
    shared = SharedStep(step)
    tasks = [asyncio.create_task(shared(*items)) for items in items_of_each]
    await asyncio.sleep(0)
    return shared, tasks


async def test_those_who_come_during_a_run_share_the_next_and_get_their_own_results():
    _, tasks = await callers(step := Doubling(), [1], [2, 3], [], [4])
    step.end(None, None)
    assert await asyncio.gather(*tasks) == [[2], [4, 6], [], [8]]
    assert step.runs == [(1,), (2, 3, 4)]


@pytest.mark.parametrize("failing", [0, 1])
async def test_a_fault_reaches_only_those_of_its_run(failing):
    shared, tasks = await callers(step := Doubling(), [1], [2], [3])
    faults = [None] * 3
    faults[failing] = fault = OSError()
    step.end(*faults)
    expected = [[2], fault, fault] if failing else [fault, [4], [6]]
    assert await asyncio.gather(*tasks, return_exceptions=True) == expected
    assert await shared(5) == [10]


@pytest.mark.parametrize("leaving", [0, 1])
async def test_a_caller_who_gives_up_costs_the_others_nothing(leaving):
    _, tasks = await callers(step := Doubling(), [1], [2], [3])
    tasks.pop(leaving).cancel()
    step.end(None, None)
    assert await asyncio.gather(*tasks) == [[2] if leaving else [4], [6]]
