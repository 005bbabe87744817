"""Marks of the reports that their time does not identify: totals, and listens with an id or none.

They are spread over pages by their value, so that a report reads and writes one short page.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from firstspin.store.listeners.records import MARKS, Record

MARK = np.dtype([("mark", "<i8"), ("second", "<u4")])
NO_SECOND = 0xFFFFFFFF  # of a mark that has no row in the log, and so never expires
MARKS_A_PAGE = 128  # on average, at most

Marks = NDArray[np.void]  # of MARK


def _pages_for(marks: int) -> int:
    return 1 << (max(marks - 1, 0) // MARKS_A_PAGE).bit_length()


def all_fields(record: Record) -> list[str]:
    return [f"{MARKS}{page}" for page in range(_pages_for(record.own.marks))]


def fields_to_add(record: Record, marks: Sequence[int]) -> list[str]:
    """What `add` needs to have been read."""
    pages = _pages_for(record.own.marks)
    if _pages_for(record.own.marks + len(marks)) > pages:
        return all_fields(record)
    return [f"{MARKS}{page}" for page in {mark % pages for mark in marks}]


def all_marks(record: Record) -> Marks:
    return _read(record, all_fields(record))


def add(record: Record, marks: Sequence[int], seconds: Iterable[int]) -> list[bool]:
    """Whether each mark is new."""
    pages = _pages_for(record.own.marks)
    known = set(_read(record, [f"{MARKS}{p}" for p in {m % pages for m in marks}])["mark"].tolist())
    added: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    are_new = []
    for mark, second in zip(marks, seconds, strict=True):
        are_new.append(mark not in known)
        if are_new[-1]:
            known.add(mark)
            added[mark % pages].append((mark, second))
    for page, own in added.items():
        record[f"{MARKS}{page}"] += np.array(own, MARK).tobytes()
    if _pages_for(count := record.own.marks + sum(are_new)) > pages:
        replace(record, all_marks(record))
    record.own.marks = count
    return are_new


def replace(record: Record, marks: Marks) -> None:
    for field in all_fields(record):
        record[field] = b""
    record.own.marks = len(marks)
    page_of = marks["mark"] % _pages_for(len(marks))
    order = np.argsort(page_of, kind="stable")
    pages, starts = np.unique(page_of[order], return_index=True)
    for page, own in zip(pages.tolist(), np.split(marks[order], starts[1:]), strict=False):
        record[f"{MARKS}{page}"] = own.tobytes()


def _read(record: Record, fields: Iterable[str]) -> Marks:
    return np.frombuffer(b"".join(record[field] for field in fields), MARK)
