"""What a caller can tell the reader that a file cannot."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from firstspin.preferences import LIKE_AFTER_PLAYS

DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class ReadOptions:
    format: str | None = None  # a layout's name, in place of recognising it
    columns: Mapping[str, str] = field(default_factory=dict)  # field -> heading, number or "-"
    user: str | None = None  # whose listening a one-person export is
    date_order: DateOrder | None = None
    encoding: str | None = None  # if not UTF-8
    like_after: int = LIKE_AFTER_PLAYS  # an entry of a playlist counts as one play more
    max_expanded_bytes: int = 64 << 30  # of one .gz or .zip
    max_expansion: int = 200  # times the compressed size
    max_document_bytes: int = 512 << 20  # of a file that must be held whole


DEFAULTS = ReadOptions()
