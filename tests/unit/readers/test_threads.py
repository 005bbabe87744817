from threading import Event

import pytest

from firstspin.readers.threads import map_in_threads, prefetched


@pytest.mark.parametrize("mapped", [map_in_threads, lambda *each: prefetched(map(*each))])
def test_an_abandoned_reader_does_not_wait_for_its_threads(mapped):
    has_begun, may_end, has_ended = Event(), Event(), Event()

    def work(number):
        if number == 2:
            has_begun.set()
            may_end.wait(10)
            has_ended.set()
        return number

    results = mapped(work, iter([1, 2]))
    assert next(results) == 1
    assert has_begun.wait(10)
    results.close()
    assert not has_ended.is_set()
    may_end.set()


def test_results_keep_their_order_and_few_items_are_taken_early():
    items = iter(range(100))
    results = map_in_threads(str, items)
    assert [next(results), next(results)] == ["0", "1"]
    assert next(items) < 6
