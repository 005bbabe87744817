"""Decides which earlier files a file is a later version of."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest

from firstspin.clients.imports.fingerprints import Fingerprints, Mask, is_among
from firstspin.clients.imports.records import FileRecord, ImportRecord
from firstspin.errors import InputError


class Version(NamedTuple):
    digest: str  # of its import
    whole: ImportRecord
    file: FileRecord


class Versions:
    """The files of earlier imports, as candidates for the files of one new import."""

    def __init__(self, records: Mapping[str, ImportRecord], files: Sequence[Fingerprints]) -> None:
        by_age = sorted(records.items(), key=lambda item: item[1].number)
        self._all = [Version(name, each, file) for name, each in by_age for file in each.files]
        self._latest_at = {version.file.path: place for place, version in enumerate(self._all)}
        self._paths = {file.path for file in files}
        self._taken: set[int] = set()
        self._sampled: defaultdict[int, list[int]] = defaultdict(list)
        for place, version in enumerate(self._all):
            for sample in np.frombuffer(version.file.samples, np.uint64).tolist():
                self._sampled[sample].append(place)
        self._samples = np.array(sorted(self._sampled), np.uint64)

    def has_had(self, file: Fingerprints) -> bool:
        """Whether a file at that path was imported, whatever it held."""
        return file.path in self._latest_at

    def within(self, file: Fingerprints, oldest_too: bool) -> Iterator[tuple[Version, Mask]]:
        """The versions whose rows the file holds, the newest first, and which rows those are.

        Unless `oldest_too` is set, versions at the file's own path are given only as far back as
        the latest one whose import finished.
        """
        if not self._all:
            return
        shared = Counter({self._latest_at[file.path]: 0} if self.has_had(file) else {})
        for sample in np.unique(file.digests[is_among(file.digests, self._samples)]).tolist():
            shared.update(self._sampled[sample])
        explained = np.zeros(len(file.rows), np.bool_)
        is_settled = False
        for place in sorted(shared.keys() - self._taken, reverse=True):
            version = self._all[place]
            is_own = version.file.path == file.path
            belongs_to_another_file = not is_own and version.file.path in self._paths
            if belongs_to_another_file or (is_own and is_settled):
                continue
            is_latest = self._latest_at.get(file.path) == place
            mask = file.rows_of(version.file)
            is_nested = not (mask & ~explained).any()
            if mask.any() and _is_version(file, version, mask, is_latest or is_nested):
                self._taken.add(place)
                explained |= mask
                yield version, mask
                if version.whole.is_finished and is_own:
                    is_settled = version.whole.stands_alone or not oldest_too
            _refuse_doubt(file, version, mask, explained, is_latest)


def _is_version(file: Fingerprints, version: Version, mask: Mask, is_expected: bool) -> bool:
    if not version.whole.is_finished:
        # Its rows are sent again under their old numbers, so they must be just as they were.
        if xxh3_64_hexdigest(file.digests[mask].tobytes()) != version.file.digest:
            return False
    elif file.are_totals:
        return True  # for the users whose totals are unchanged
    is_beyond_chance = is_expected or version.file.is_distinctive or file.are_totals or mask.all()
    return bool(mask.sum() == version.file.rows and is_beyond_chance)


def _refuse_doubt(
    file: Fingerprints, version: Version, mask: Mask, explained: Mask, is_latest: bool
) -> None:
    """Raises InputError if rows would count as new, though this version may have had them."""
    samples = np.frombuffer(version.file.samples, np.uint64)
    is_open = is_among(file.digests, samples) & ~explained
    if not is_open.any() or (mask.sum() == version.file.rows and explained[mask].all()):
        return
    share = np.isin(samples, file.digests).mean()
    if file.are_totals:
        # Totals that changed are a fresh count, which takes the place of the old one.
        in_doubt = share == 1 and len(file.rows) >= version.file.rows
    elif mask.sum() == version.file.rows and not version.file.is_distinctive:
        if version.file.path != file.path and (mask[0] or mask[-1]):
            raise InputError(
                f"{file.file.source} holds the few rows of a file that was replayed from another "
                "path, and their times cannot show whether they are the same listens. If it is "
                "that file grown, replay it from that path. If all its rows are new, pass --new."
            )
        in_doubt = is_latest
    elif file.rows["time"].filter(is_open).count():
        in_doubt = is_latest or version.file.is_distinctive
    else:
        in_doubt = share >= 0.5 if is_latest else share == 1 and version.file.is_distinctive
    if in_doubt:
        raise InputError(
            f"{file.file.source} shares rows with a file that was replayed before, such as "
            f"{file.file.table.unit} {file.rows['line'].filter(is_open)[0]}, but rows were "
            "removed, changed or put between them, and they have no time of day to be known by. "
            "Put the new rows in a file of their own, and replay that with --new."
        )
