"""Numbers as Redis holds them."""

from collections.abc import Sequence

import numpy as np

from firstspin.arrays import Numbers


def packed(values: Numbers | Sequence[int]) -> bytes:
    return np.asarray(values, "<i4").tobytes()


def unpacked(data: bytes) -> Numbers:
    return np.frombuffer(data, "<i4")


def as_field(number: int) -> bytes:
    """A user, as the field of a hash."""
    return number.to_bytes(4, "little")


def as_fields(users: Numbers) -> list[bytes]:
    fields: list[bytes] = users.astype("<i4").view("V4").tolist()
    return fields
