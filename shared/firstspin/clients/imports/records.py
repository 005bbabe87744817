"""What the running system keeps of an import, to know its rows in a later version of the file.

Only rows that cannot be told apart by a time are recorded. A record holds digests, and no names.
"""

from typing import Annotated

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, lt=2**53)]
Digests = Annotated[bytes, Meta(min_length=8)]  # of 8 bytes each, in ascending order


class FileRecord(Struct, forbid_unknown_fields=True):
    path: str  # a digest of where the file was
    rows: Count
    digest: str  # of the rows, in order
    users: Digests  # for each user, the sum of their rows' digests
    samples: Digests  # of a few rows
    is_distinctive: bool  # whether another file could hardly hold these rows by chance
    row_numbers: bytes = b""  # compressed, and only kept until the import is finished


class ImportRecord(Struct, forbid_unknown_fields=True):
    number: Count  # later imports have higher numbers
    files: list[FileRecord]
    is_finished: bool = False
    stands_alone: bool = False  # the operator said that all its rows are new
    lone_file: tuple[str, str] | None = None  # digests of a name like scrobbles, and of its folder


class KnownImports(Struct):
    records: dict[str, ImportRecord]  # by the import's digest
    format_1: list[str]  # the origins of imports from before there were records
