"""Collects Last.fm users into a folder that `replay` and `evaluate` read, and can be resumed.

listening/user-NAME.parquet   listens or totals; it appears only when it is complete
avatars/NAME.EXT
groups.csv
.fetch/                       what is done, and the pages so far of unfinished users
"""

import csv
import io
import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec
import polars as pl
from PIL import Image

from firstspin.clients.lastfm import Json, Lastfm, NoProfileError
from firstspin.errors import InputError, UnavailableError
from firstspin.pictures import decode

MAX_FAILURES_IN_A_ROW = 3
_NAME = re.compile(r"[\w-][\w. -]{0,63}", re.ASCII)  # also what is safe as a file's name


class FetchResult(msgspec.Struct):
    status: str  # fetched, private, unknown or failed
    rows: int = 0
    avatar: str | None = None  # fetched, default or unusable
    cause: str | None = None  # of a failure


class _State(msgspec.Struct):
    until: int
    totals_only: bool
    groups: dict[str, str | None] = {}  # every user, in the order found
    crawled: int = 0  # how many of them have had all their friends added
    outcomes: dict[str, FetchResult] = {}


class LastfmFolder:
    def __init__(self, folder: Path, lastfm: Lastfm, totals_only: bool) -> None:
        self._folder, self._lastfm = folder, lastfm
        self._state_file = folder / ".fetch" / "state.json"
        self._state = self._resumed() or _State(int(time.time()), totals_only)
        self._spellings = {user.casefold(): user for user in self._state.groups}
        if self._state.totals_only != totals_only:
            how = "with" if self._state.totals_only else "without"
            raise InputError(f"{folder} was started {how} --totals-only, and must go on that way.")

    @property
    def users(self) -> list[str]:
        return list(self._state.groups)

    def add(self, groups: Mapping[str, str | None]) -> None:
        for user, group in groups.items():
            if not _NAME.fullmatch(user):
                raise InputError(f"{user[:80]!r} is not a Last.fm user name.")
            self._add(user, group)
        for name in (".fetch", "listening", "avatars"):
            (self._folder / name).mkdir(parents=True, exist_ok=True)
        self._save()

    def crawl(self, max_users: int) -> None:
        """Add friends, the nearest first, until there are this many users."""
        state = self._state
        while state.crawled < len(state.groups) < max_users:
            try:
                for friend in filter(
                    _NAME.fullmatch, self._lastfm.friends(self.users[state.crawled])
                ):
                    self._add(friend, None)
                    if len(state.groups) == max_users:
                        break
                else:
                    state.crawled += 1
            except UnavailableError as fault:
                raise _interrupted(str(fault)) from None
            self._save()

    def fetch(self) -> Iterator[tuple[str, FetchResult]]:
        """Each user's outcome. A user who failed is tried again by the next run, after the rest."""
        outcomes, failures = self._state.outcomes, 0
        for user in sorted(self.users, key=lambda user: user in outcomes):
            is_retry = user in outcomes
            if not is_retry or outcomes[user].status == "failed":
                outcome = outcomes[user] = self._fetched(user)
                self._save()
                failures = failures + 1 if outcome.status == "failed" and not is_retry else 0
                if failures == MAX_FAILURES_IN_A_ROW:
                    raise _interrupted(outcome.cause)
            if outcomes[user].status != "failed":
                self._pages_file(user).unlink(missing_ok=True)
            yield user, outcomes[user]

    def write_groups(self) -> None:
        """Only fetched users are written, since the others would be imported as empty accounts."""
        fetched = {user for user, it in self._state.outcomes.items() if it.status == "fetched"}
        rows = [(user, g) for user, g in self._state.groups.items() if g and user in fetched]
        text = io.StringIO()
        csv.writer(text).writerows([("user", "group"), *rows])
        self._write(self._folder / "groups.csv", text.getvalue().encode())

    def _add(self, user: str, group: str | None) -> None:
        user = self._spellings.setdefault(user.casefold(), user)  # Last.fm ignores case
        self._state.groups[user] = group or self._state.groups.get(user)

    def _fetched(self, user: str) -> FetchResult:
        try:
            rows = self._listening(user)
            avatar = self._avatar(user)
        except NoProfileError as refusal:
            return FetchResult(str(refusal))
        except UnavailableError as fault:
            return FetchResult("failed", cause=str(fault))
        if len(rows):
            content = io.BytesIO()
            rows.write_parquet(content)
            self._write(self._folder / "listening" / f"user-{user}.parquet", content.getvalue())
        return FetchResult("fetched", len(rows), avatar)

    def _listening(self, user: str) -> pl.DataFrame:
        with self._pages_file(user).open("a+b") as file:
            file.seek(0)
            # The last page is asked for again: a crash may have cut it, and it says if more follow.
            lines = file.readlines()[:-1]
            file.truncate(sum(map(len, lines)))
            pages: list[list[Json]] = [msgspec.json.decode(line) for line in lines]
            first = len(pages) + 1
            for page in (
                self._lastfm.totals(user, first)
                if self._state.totals_only
                else self._lastfm.listens(user, self._state.until, first)
            ):
                file.write(msgspec.json.encode(page) + b"\n")
                file.flush()
                pages.append(page)
        rows = pl.DataFrame([row for page in pages for row in page])
        if self._state.totals_only and len(rows):
            # An artist whose rank moves between two requests is on both pages.
            rows = rows.unique("artist", keep="last", maintain_order=True)
            rows = rows.with_columns(as_of=int(time.time()))
        return rows.with_columns(user=pl.lit(user)) if len(rows) else rows

    def _avatar(self, user: str) -> str:
        url = self._lastfm.avatar_url(user)
        if url is None:
            return "default"
        content = self._lastfm.download(url) or b""
        try:
            decode(content)
        except InputError:
            return "unusable"
        extension = str(Image.open(io.BytesIO(content)).format).lower()
        self._write(self._folder / "avatars" / f"{user}.{extension}", content)
        return "fetched"

    def _pages_file(self, user: str) -> Path:
        return self._folder / ".fetch" / f"user-{user}.jsonl"

    def _resumed(self) -> _State | None:
        if self._state_file.exists():
            try:
                return msgspec.json.decode(self._state_file.read_bytes(), type=_State)
            except msgspec.DecodeError as error:
                raise InputError(f"{self._state_file} is damaged: {error}.") from error
        if any(not path.name.startswith(".") for path in self._folder.glob("*") if path.is_file()):
            raise InputError(f"{self._folder} holds other files: name a new or empty folder.")
        return None

    def _save(self) -> None:
        self._write(self._state_file, msgspec.json.encode(self._state))

    def _write(self, path: Path, content: bytes) -> None:
        unfinished = self._state_file.with_name("unfinished")
        unfinished.write_bytes(content)
        unfinished.replace(path)


def _interrupted(cause: str | None) -> UnavailableError:
    return UnavailableError(f"Last.fm keeps failing ({cause}): run this again to resume.")
