"""Checks a plain table's headings against its values, and looks through the columns left over.

A time, a play's length or a kind of event that went unread would make skips count as plays.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise

import polars as pl

from firstspin.errors import InputError
from firstspin.readers.cells import Table
from firstspin.readers.layouts import MIN_MS_PLAYED, key
from firstspin.readers.numbers import CLOCK, MISSING, milliseconds
from firstspin.readers.sources import Source
from firstspin.readers.times import Times

_EARLIEST, _LATEST = 1e9, 2.2e9  # 2001 and 2039: other numbers are hardly times
_OTHER_THAN_A_PLAYS_TIME = (
    r"add|releas|birth|modif|updat|regist|sign|join|first|export|import|expir|publi|upload"
    r"|receiv|ingest|offline|album|(ac|user|track|artist)\w*creat|id$|number|size|bytes|phone|code"
)
_PLAYING = r"play|listen|stream|heard|scrobbl|watch|elapsed"
_LENGTH = (
    r"^(played|listened)$|durat|length|time|milli|sec|minutes|(\b|_)(m?s|mins?)(\b|_)|[a-z]ms$"
)
_EVENT = r"(event|action|activity|interaction)(type|name|kind)?"
_PERSON = r"(user)?(e?mail(address)?|login|nickname)|user(uuid|key|hash)|(be)?nutzer|usuario"
_PLAYS = {"play", "played", "listen", "listened", "scrobble", "stream", "track", "song", "music"}
_ENDS = {"end", "ended", "playend", "complete", "completed", "finish", "finished", "trackdone"}
_STARTS = {"start", "started", "playstart", "begin", "nowplaying"}
_SKIPS = {"skip", "skipped"}


def checked(table: Table, source: Source, chosen: Collection[str]) -> Table:
    """`chosen` are the fields that the caller has settled."""
    if (
        "id" not in chosen
        and "user" not in table.found
        and key(table.columns.get("id", "")) == "id"
    ):
        table = table.reading("id", None)  # in one person's export it may well be the track's
    if "track" not in chosen:
        table = _with_titles(table)
    if "time" not in chosen and _has_lengths_for_times(table):
        table = table.reading("time", None)
    if "user" not in {*chosen, *table.found}:
        table = _with_users(table)
    if "plays" in table.found:
        return table  # a total has no time, length or kind of its own
    if not {"time", "day"} & {*chosen}:
        table = _with_time(table, source)
    if not {"ms_played", "seconds_played"} & {*chosen, *table.found}:
        table = _with_length(table, source)
    return table if "event" in chosen else _with_event(table, source)


def _left_over(table: Table) -> Iterator[tuple[int, str, pl.Series]]:
    """Each column that no field took: its place, its heading in lower case, and its values."""
    for place, heading in enumerate(table.headings):
        if place not in table.found.values() and not heading.startswith("parent."):
            values = [value for value in table.values(place) if not re.match(MISSING, value)]
            if values:
                yield place, heading.lower(), pl.Series(values)


def _mostly(are_so: pl.Series) -> bool:
    return are_so.fill_null(False).sum() >= 0.75 * len(are_so)


def _undecided(source: Source, table: Table, place: int, holds: str, field: str) -> InputError:
    heading = table.headings[place]
    return InputError(
        f"{source} has a column {heading!r} that may hold {holds}: say so with "
        f"--columns '{field}={heading}', or pass it over with --columns {field}=-."
    )


def _with_users(table: Table) -> Table:
    for place, heading, values in _left_over(table):
        if re.fullmatch(_PERSON, key(heading)) and values.n_unique() > 1:
            return table.reading("user", place)
    return table


def _with_titles(table: Table) -> Table:
    """A player heads titles Name, and beside them Track is a place on the album."""
    tracks = table.values(table.found["track"]) if "track" in table.found else []
    is_a_players = tracks or "album" in map(key, table.headings) or _has_lengths_for_times(table)
    if is_a_players and all(re.fullmatch(r"\d\d?(/\d\d?)?", track) for track in tracks):
        for place, heading, _ in _left_over(table):
            if key(heading) in ("title", "name", "song"):
                return table.reading("track", place)
    return table


def _has_lengths_for_times(table: Table) -> bool:
    """Players head a track's length Time. Seconds since a log began would be in order."""
    if key(table.columns.get("time", "")) != "time":
        return False
    values = table.values(table.found["time"])
    if values and all(re.match(CLOCK, value) for value in values):
        has_days = "day" in table.found or any(_times_left_over(table).values())
        return "plays" in table.found or not has_days
    if not values or not all(re.fullmatch(r"[1-9]\d{1,6}", value) for value in values):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(values)}
    are_days = all(30_000 < int(value) < 60_000 for value in values)  # as a spreadsheet has them
    is_library = "day" in table.found or {"album", "genre", "plays"} & {*map(key, table.headings)}
    is_in_order = min(steps, default=0) >= 0 or max(steps) <= 0
    is_log = "user" in table.found or (is_in_order and not all(60 < int(v) < 900 for v in values))
    return not are_days and (bool(is_library) or not is_log or bool(_times_left_over(table)))


def _times_left_over(table: Table) -> dict[int, bool]:
    """The places of the columns that may be times of plays, and whether they have only days."""
    places = {}
    for place, heading, values in _left_over(table):
        is_constant = values.n_unique() == 1 < len(values)
        if re.search(_OTHER_THAN_A_PLAYS_TIME, key(heading)):
            continue
        if _mostly(values.str.contains(r"^\d{5}([.,]\d+)?$")) and not re.search(
            "date|_at", heading
        ):
            continue  # only a heading can tell a spreadsheet's dates from other numbers
        if _mostly(values.str.contains(r"\d{4}|\d[/.-]\d+[/.-]\d")):
            times = Times(heading, "dmy", list).parse(values)
            seconds = times["seconds"].fill_null(
                Times(heading, "mdy", list).parse(values)["seconds"]
            )
            are_days = times["is_vague"].all()
            if _mostly(seconds.is_between(_EARLIEST, _LATEST)) and (are_days or not is_constant):
                places[place] = are_days
    return places


def _with_time(table: Table, source: Source) -> Table:
    clocks = table.values(table.found["time"]) if "time" in table.found else []
    needs_day = bool(clocks) and all(re.match(r"\d\d?:\d\d", clock) for clock in clocks)
    if "day" in table.found or ("time" in table.found and not needs_day):
        return table
    places = _times_left_over(table)
    for sign in ("start|begin", _PLAYING, "^(day|datum|fecha|data)$", ""):
        named = [place for place in places if re.search(sign, key(table.headings[place]))]
        if len(named) == 1 and (sign or not places[named[0]]):
            return table.reading("day" if needs_day or places[named[0]] else "time", named[0])
    for place in places:
        raise _undecided(source, table, place, "when tracks were played", "time")
    return table


def _with_length(table: Table, source: Source) -> Table:
    lengths = [
        (not re.search(_PLAYING, heading), place, heading, values)
        for place, heading, values in _left_over(table)
        if re.search(_LENGTH, heading) and not re.search(r"zone|offset|position|stamp", heading)
    ]
    for may_be_the_tracks, place, heading, values in sorted(lengths, key=lambda each: each[:2]):
        numbers = milliseconds(values, are_seconds=False)
        if not _mostly(numbers < 1e8) or numbers.is_in([0.0, 1.0]).all():
            continue
        in_ms = re.search(r"milli|(\b|_)ms|ms$", heading) or (numbers > 10_000).any()
        are_seconds = bool(re.search(r"(?<!milli)sec|(\b|_)s\)?$", heading)) or not in_ms
        field = "seconds_played" if are_seconds else "ms_played"
        if re.search(r"(\b|_)min", heading):
            field = "minutes_played"
        if not may_be_the_tracks or _differs_between_plays(table, place):
            return table.reading(field, place)
        are_short = milliseconds(values, are_seconds) < MIN_MS_PLAYED
        is_the_tracks = re.search(r"track|song|media|^time$|min", heading)
        if not is_the_tracks and are_short.sum() > 0.02 * len(values):  # an album has interludes
            raise _undecided(source, table, place, "how long each track was played", field)
    return table


def _differs_between_plays(table: Table, place: int) -> bool:
    """Whether most tracks that recur have several values, which their own length would not."""
    if "track" not in table.found:
        return False
    track, values = table.found["track"], defaultdict(list)
    artist = table.found.get("artist", track)
    for row in table.sample:
        if len(row) > max(artist, track, place) and row[track] and row[place]:
            values[row[artist], row[track]].append(row[place])
    differ = [len(set(each)) > 1 for each in values.values() if len(each) > 1]
    return sum(differ) > len(differ) / 2


def _with_event(table: Table, source: Source) -> Table:
    if "event" in table.found:
        return table
    for place, heading, values in _left_over(table):
        words = {*map(_event, values)}
        is_named = re.fullmatch(_EVENT, key(heading))
        is_likely = is_named or re.search(r"type$|status$|kind$|outcome|result", key(heading))
        if is_likely and words & (_PLAYS | _ENDS | _SKIPS):
            return table.reading("event", place)
        if words & _SKIPS and "skipped" not in table.found and re.search("reason|end", heading):
            return table.reading("skipped", place)
        if is_named and len(words) > 1 and not words & _STARTS:
            raise InputError(
                f"{source} has a column {table.headings[place]!r} of events, such as "
                f"{values[0][:40]!r}, of which none is called play: keep only the plays, and pass "
                "it over with --columns event=-."
            )
        if is_named and words & _STARTS:
            return table.reading("event", place)
    return table


def _event(text: str) -> str:
    """
    >>> _event("TRACK_SKIPPED"), _event("Play End"), _event("song")
    ('skipped', 'playend', 'song')
    """
    return re.sub(r"^(track|song|playback)(?!done|$)|(?<=.)(track|song)$", "", key(text))


def with_events(table: Table) -> Table:
    """Leaves out the rows whose event is not a play. A play that also has an end counts there."""
    if "event" not in table.found:
        return table
    seen = Counter(map(_event, table.values(table.found["event"])))
    plays = _PLAYS | _ENDS
    if 0 < sum(seen[word] for word in _ENDS) <= seen["play"]:
        plays = plays - {"play"}
    if not plays & seen.keys():
        plays = plays | _STARTS - {"nowplaying"}

    def is_among(words: set[str]) -> pl.Expr:
        return pl.col("event").map_batches(
            lambda texts: texts.is_in([t for t in texts.unique() if t and _event(t) in words]),
            pl.Boolean,
        )

    layout = replace(
        table.layout,
        derived={"skipped": pl.when(is_among(_SKIPS)).then(pl.lit("yes")).otherwise("skipped")},
        not_listens={"another event": ~is_among(plays | _SKIPS)},
    )
    return replace(table, layout=layout)
