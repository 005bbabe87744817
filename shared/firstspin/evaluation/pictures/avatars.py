"""The avatars of an evaluation, with the live system's idea of which are usable."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from xxhash import xxh3_128_digest

from firstspin.arrays import Codes, Numbers, Pixels, numbers
from firstspin.errors import InputError
from firstspin.pictures import MAX_BYTES, MAX_PIXELS, Descriptor, decode, is_flat
from firstspin.preferences import GENERIC_AVATAR_USERS

_BATCH = 32


@dataclass(frozen=True)
class Coverage:
    """How many users have which kind of avatar."""

    usable: int
    missing: int
    generic: int
    unreadable: int

    @property
    def total(self) -> int:
        return self.usable + self.missing + self.generic + self.unreadable


@dataclass(frozen=True)
class Avatars:
    descriptor: Descriptor
    usable: dict[str, Codes]  # user → what the descriptor measured
    generic: set[str] = field(default_factory=set)  # flat, or shared by many
    unreadable: dict[str, str] = field(default_factory=dict)  # user → why
    is_shuffled: bool = False

    @classmethod
    def load(
        cls,
        files: Mapping[str, Path],
        descriptor: Descriptor,
        advance: Callable[[float], None] = lambda pictures: None,
        *,
        generic_users: int = GENERIC_AVATAR_USERS,
        max_bytes: int = MAX_BYTES,
        max_pixels: int = MAX_PIXELS,
    ) -> Self:
        """Describe every file, even of users who are not scored, to see which are widely shared."""
        measures: dict[str, Codes] = {}
        unreadable = {}
        users = list(files)
        for start in range(0, len(users), _BATCH):
            pictures: dict[str, Pixels] = {}
            for user in (batch := users[start : start + _BATCH]):
                try:
                    with files[user].open("rb") as file:
                        data = file.read(max_bytes + 1)
                    pixels = decode(data, max_bytes=max_bytes, max_pixels=max_pixels)
                except (InputError, OSError) as error:
                    unreadable[user] = str(error)
                    continue
                if not is_flat(pixels):
                    pictures[user] = pixels
            measures.update(zip(pictures, descriptor.measure([*pictures.values()]), strict=True))
            advance(len(batch))

        sharers = Counter(xxh3_128_digest(own.data) for own in measures.values())
        usable = {
            user: own
            for user, own in measures.items()
            if sharers[xxh3_128_digest(own.data)] < generic_users
        }
        return cls(descriptor, usable, files.keys() - usable - unreadable.keys(), unreadable)

    def shuffled(self, seed: int) -> Self:
        """The same pictures, dealt out at random, so that they say nothing."""
        owners = list(self.usable)
        np.random.default_rng([seed, len(owners)]).shuffle(owners)  # unlike the order of the folds
        dealt = dict(zip(owners, self.usable.values(), strict=True))
        return replace(self, usable=dealt, is_shuffled=True)

    def coverage(self, users: Iterable[str]) -> Coverage:
        named = set(users)
        usable, generic, unreadable = (
            len(named.intersection(kind)) for kind in (self.usable, self.generic, self.unreadable)
        )
        return Coverage(usable, len(named) - usable - generic - unreadable, generic, unreadable)

    def of(self, users: Sequence[str]) -> tuple[Codes, Numbers]:
        """A row of measures for each user, and the rows among them that hold a usable avatar."""
        rows = numbers([row for row, user in enumerate(users) if user in self.usable])
        if len(rows) < 2:
            found = self.coverage(users)
            raise InputError(
                f"at least 2 users need a usable avatar, named <user>.<extension>, but of "
                f"{found.total:,} users {found.missing:,} have no file, {found.generic:,} a flat "
                f"or widely shared picture and {found.unreadable:,} an unreadable one"
            )
        blank = np.zeros_like(self.usable[users[rows[0]]])
        return np.array([self.usable.get(user, blank) for user in users]), rows
