"""A merge that runs during an export could be in one of its two records and not in the other."""

from collections.abc import Mapping

from firstspin.store import keys
from firstspin.store.listeners.records import ACCOUNT, DETAILS, Record

_STUB_FIELDS = (ACCOUNT, DETAILS)


class ExportedMerges:
    """What the exported records say of merges, and which of them must be read again."""

    def __init__(self) -> None:
        self.unfinished: set[str] = set()  # visitors who still hold their listens
        self._heirs: dict[str, str] = {}
        self._absorbed: set[int] = set()
        self._handed_over: dict[int, str] = {}  # by number, the visitors not yet looked into
        self._expected: set[str] = set()
        self._doubted: set[str] = set()

    def note(self, key: str, fields: Mapping[bytes, bytes]) -> None:
        values = [fields.get(field.encode()) for field in _STUB_FIELDS]
        record = Record(keys.user_of(key)).load(_STUB_FIELDS, values)
        details = record.details
        self._absorbed.update(details.absorbed)
        self._expected.update(details.visitors)
        if record.heir and record.name not in self._heirs:
            self._heirs[record.name] = record.heir
            self._handed_over[record.own.number] = record.name
            if len(fields) > sum(map(bool, values)):
                self.unfinished.add(record.name)

    def take_doubtful(self) -> list[str]:
        """The keys of heirs who lack a visitor, and of visitors whom an heir may have already."""
        doubtful = self._expected - self._heirs.keys() - self._doubted
        self._doubted |= doubtful
        for number, name in self._handed_over.items():
            line = [name]  # an heir may have been merged in turn
            while (heir := self._heirs.get(line[-1])) and heir not in line:
                line.append(heir)
            if number not in self._absorbed:
                doubtful.add(line[-1])
        self._handed_over.clear()
        return sorted(map(keys.user_key, doubtful))
