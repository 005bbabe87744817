"""The exact search by L1 distance, which reads few codes in full.

A code's sketch adds its bytes up into 64 sums, capped at 255. Adding and capping can only bring
two codes closer, so a row whose sketch is too far away is passed over without any loss.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int32, njit, void
from numba.extending import intrinsic

from firstspin.arrays import Codes, Numbers

LINE = 64  # bytes in a cache line, and so in a sketch
_BLOCK = 4096
_ROWS_AHEAD = 12

# numba's own types have callers pass the typing context, which numba in fact supplies.
_intrinsic: Callable[[Any], Callable[..., Any]] = intrinsic


@njit(cache=True, nogil=True)
def sketch(code: Codes) -> Codes:
    sums = np.zeros(LINE, np.uint8)
    for start in range(0, len(code), LINE):
        for i, value in enumerate(code[start : start + LINE]):
            sums[i] = min(sums[i] + value, 255)
    return sums


@njit(cache=True, nogil=True)
def nearest_rows(
    codes: Codes, sketches: Codes, code: Codes, count: int, proposed: Numbers, scan_from: int
) -> tuple[Numbers, Numbers]:
    """The `count` nearest of the `proposed` rows and of every row from `scan_from` on.

    Returns rows and distances, nearest first. Rows that tie with the last are all included.
    """
    rows = np.empty(len(proposed) + len(codes) - scan_from, np.int32)
    distances = np.empty_like(rows)
    rows[: len(proposed)] = proposed
    found = _keep_within(codes, code, 255 * len(code), rows, distances, 0, len(proposed))
    found, limit = _trim(rows, distances, found, count, 255 * len(code))

    own_sketch = sketch(code)
    stop = scan_from
    while stop < len(codes):
        # Blocks start small, since nothing is passed over until the first one has set a limit.
        start, stop = stop, min(stop + min(_BLOCK, 2 * count + stop - scan_from), len(codes))
        block = sketches[start:stop]
        hopeful = found
        for i in range(len(block)):
            rows[np.uint64(hopeful)] = start + i
            hopeful += _line_distance(block.ctypes.data + i * LINE, own_sketch.ctypes.data) <= limit
        found = _keep_within(codes, code, limit, rows, distances, found, hopeful)
        if found >= 1.5 * count:
            found, limit = _trim(rows, distances, found, count, limit)
    found, _ = _trim(rows, distances, found, count, limit)
    order = np.argsort(distances[:found])
    return rows[order], distances[order]


@njit(cache=True)
def _keep_within(
    codes: Codes, code: Codes, limit: int, rows: Numbers, distances: Numbers, start: int, stop: int
) -> int:
    """Measure `rows[start:stop]`, close up those within `limit`, and say where they end."""
    for i in range(start, stop):
        upcoming = codes.ctypes.data + rows[min(i + _ROWS_AHEAD, stop - 1)] * len(code)
        for offset in range(0, len(code), LINE):
            _prefetch(upcoming + offset)
        distances[i] = _distance(codes, rows[i], code)
    return int(_close_up(rows, distances, start, stop, limit))


@njit(cache=True)
def _trim(rows: Numbers, distances: Numbers, found: int, count: int, limit: int) -> tuple[int, int]:
    """Lower `limit` as far as keeps `count` rows. Returns how many are kept, and the limit."""
    too_low = -1
    while limit - too_low > 1:  # counting vectorises, so bisection beats a partial sort
        middle = np.int32((too_low + limit) // 2)
        within = np.int32(0)
        for i in range(found):
            within = np.int32(within + (distances[i] <= middle))
        if within >= count:
            limit = int(middle)
        else:
            too_low = int(middle)
    return _close_up(rows, distances, 0, found, limit), limit


@njit(cache=True)
def _close_up(rows: Numbers, distances: Numbers, start: int, stop: int, limit: int) -> int:
    end = start
    for i in range(start, stop):
        row, distance = rows[i], distances[i]
        rows[end], distances[end] = row, distance
        end += distance <= limit  # no branch to mispredict
    return end


@njit(cache=True, inline="always")
def _distance(codes: Codes, row: int, code: Codes) -> int:
    whole = len(code) - len(code) % LINE
    total = 0
    for i in range(0, whole, LINE):
        total += _line_distance(codes.ctypes.data + row * len(code) + i, code.ctypes.data + i)
    for i in range(whole, len(code)):
        total += int(abs(np.int64(codes[row, i]) - np.int64(code[i])))
    return total


@_intrinsic
def _line_distance(_typing: Any, one: Any, other: Any) -> Any:
    """The L1 distance between the 64 bytes at two addresses.

    Written as a loop, LLVM takes 8 bytes at a time. Given whole vectors it takes as many as the
    processor can: one psadbw instruction with AVX-512.
    """

    def build(_context: Any, builder: Any, _signature: Any, addresses: Any) -> Any:
        line, wide = (ir.VectorType(ir.IntType(bits), LINE) for bits in (8, 32))
        a, b = (
            builder.zext(builder.load(builder.inttoptr(address, line.as_pointer()), align=1), wide)
            for address in addresses
        )
        gaps = builder.sub(a, b)
        sizes = builder.select(builder.icmp_signed("<", gaps, wide(None)), builder.neg(gaps), gaps)
        signature = ir.FunctionType(wide.element, [wide])
        add_up = builder.module.declare_intrinsic("llvm.vector.reduce.add.v64i32", [], signature)
        return builder.call(add_up, [sizes])

    return int32(one, other), build


@_intrinsic
def _prefetch(_typing: Any, address: Any) -> Any:
    """Start bringing the line at this address into the cache."""

    def build(_context: Any, builder: Any, _signature: Any, addresses: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch.p0", [], signature)
        to_read, keep_close, as_data = flag(0), flag(3), flag(1)
        builder.call(
            prefetch, [builder.inttoptr(addresses[0], pointer), to_read, keep_close, as_data]
        )

    return void(address), build
