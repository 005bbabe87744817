"""Settles what a plain table's columns hold, from their headings and their first values.

A heading can mislead: music players call a track's length Time. And a column under an unknown
heading can matter: if the length of each play went unread, skips would count as plays.
"""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from firstspin.errors import InputError
from firstspin.readers import events
from firstspin.readers.cells import Table
from firstspin.readers.layouts import MIN_MS_PLAYED, key
from firstspin.readers.numbers import CLOCK, LENGTH_UNITS, MISSING, milliseconds
from firstspin.readers.times import DAY, Times

# Patterns for headings.
_PLAYING = r"play|listen|stream|heard|scrobbl|watch|elapsed|hör|écout|escuch"
_PERSON = (
    r"(user)?(e?mail(address)?|login|nickname)|user([gu]uid|key|hash)|(profile|display)name"
    r"|(profile|subscriber)id|(be)?nutzer|usuario|utilisateur"
)
_PLAY_COUNT = (
    r"(track|user|userdata|total)?(play|scrobble|listen|stream)s?(count|cnt)|wiedergaben"
    r"|(number|num|no|total)(of)?(plays|scrobbles|listens|streams)|lectures|reproducciones"
)
_TIME_OF_SOMETHING_ELSE = (
    r"add|releas|birth|modif|updat|regist|sign|join|first|export|import|expir|publi|upload"
    r"|receiv|ingest|offline|album|(ac|user|track|artist)\w*creat|id$|number|size|bytes|phone|code"
)
_TIME_OF_DAY = r"hour|clock|timeofday|localtime|start(time)?|uhrzeit|zeit|heure|hora|ora|tijd"
_LENGTH = (
    r"^(played|listened)([ _]for)?$|dur[aé]|dauer|length|time|milli|sec|minutes"
    r"|hours.?(played|listened)|(\b|_)(m?s|mins?)(\b|_)|[a-z]ms$"
)
_EVENT = r"(event|action|activity|interaction)(type|name|kind)?"
_PLAUSIBLE_SECONDS = 1e9, 2.2e9  # 2001 to 2039: a number outside these is hardly a time


class _Column(NamedTuple):
    place: int
    heading: str  # in lower case
    values: pl.Series  # of the first rows, without the missing ones


def with_inferred_columns(table: Table, chosen: Collection[str]) -> Table:
    """`chosen` are the fields that --columns names, which are left as they are."""

    def is_open(*fields: str) -> bool:
        return not {*fields} & {*chosen, *table.found}

    has_plain_id = "id" not in chosen and key(table.columns.get("id", "")) == "id"
    if has_plain_id and "user" not in table.found:
        table = table.reading("id", None)  # in one person's export it may well be the track's
    if "track" not in chosen:
        table = _with_titles(table)
    if "time" not in chosen and _has_lengths_for_times(table):
        table = table.reading("time", None)
    if "day" not in chosen and _all_match(r"(19|20)\d\d", table.values_of("day")):
        table = table.reading("day", None)  # taggers call the year of a release Date
    if is_open("user"):
        table = _with_users(table)
    if is_open("plays", "time", "day"):
        table = _with_play_counts(table)
    if "plays" in table.found:
        if not {"plays", "time"} & {*chosen}:
            _refuse_counts_beside_listens(table)
        return table  # a total has no time, length or event of its own
    if not {"time", "day"} & {*chosen}:
        table = _with_time(table)
    if is_open("ms_played", "seconds_played"):
        table = _with_length(table)
    if is_open("skipped"):
        table = _with_skip_flags(table)
    if is_open("event"):
        table = _with_event(table)
    if is_open(*LENGTH_UNITS, "ended_at", "skipped", "event"):
        _refuse_shares(table)
    return table


def _unused(table: Table) -> Iterator[_Column]:
    """The columns that no field is read from."""
    for place, heading in enumerate(table.headings):
        if place not in table.found.values() and not heading.startswith("parent."):
            values = [value for value in table.values(place) if not re.match(MISSING, value)]
            if values:
                yield _Column(place, heading.lower(), pl.Series(values))


def _unused_named(table: Table, pattern: str) -> list[_Column]:
    return [column for column in _unused(table) if re.fullmatch(pattern, key(column.heading))]


def _all_match(pattern: str, values: Collection[str] | pl.Series) -> bool:
    return len(values) > 0 and all(re.fullmatch(pattern, value) for value in values)


def _mostly(are_so: pl.Series) -> bool:
    return are_so.fill_null(False).sum() >= 0.75 * len(are_so)


def _refusal(table: Table, place: int, problem: str, field: str) -> InputError:
    return InputError(
        f"{table.source} has a column {table.headings[place]!r} {problem} pass it over with "
        f"--columns {field}=-."
    )


def _in_doubt(table: Table, place: int, meaning: str, field: str) -> InputError:
    option = shlex.quote(f"{field}={table.headings[place]}")
    problem = f"that may hold {meaning}: say so with --columns {option}, or"
    return _refusal(table, place, problem, field)


def _with_users(table: Table) -> Table:
    for column in _unused_named(table, _PERSON):
        if column.values.n_unique() > 1:
            return table.reading("user", column.place)
    return table


def _with_titles(table: Table) -> Table:
    """In a music player's table the titles are under Name, and Track is a place on the album."""
    tracks = table.values_of("track")
    is_a_players = tracks or "album" in map(key, table.headings) or _has_lengths_for_times(table)
    if is_a_players and (not tracks or _all_match(r"\d\d?(/\d\d?)?", tracks)):
        for column in _unused_named(table, "title|name|song"):
            return table.reading("track", column.place)
    return table


def _with_play_counts(table: Table) -> Table:
    for column in _unused_named(table, _PLAY_COUNT):
        if _mostly(column.values.str.contains(r"^\d[\d.,]*$")):
            return table.reading("plays", column.place)
    return table


def _refuse_counts_beside_listens(table: Table) -> None:
    """Some logs give with each listen how often the track has been played, even by everyone."""
    plays, times = table.values_of("plays"), table.values_of("time")
    is_log = re.fullmatch("(played|listened|scrobbled)at|uts", key(table.columns.get("time", "")))
    have_both = len(plays) == len(times) == sum(map(any, table.sample))
    if is_log and have_both and {*plays} != {"1"} and _all_match(r"\d{10,}|.*\d:\d\d.*", times):
        raise _in_doubt(table, table.found["plays"], "the user's totals", "plays")


def _has_lengths_for_times(table: Table) -> bool:
    """Whether a column that is headed Time holds the lengths of tracks."""
    if key(table.columns.get("time", "")) != "time":
        return False
    values = table.values_of("time")
    if _all_match(CLOCK, values):  # 3:20 is a time of day only if there is a day to go with it
        is_day_bare = "day" in table.found and not _all_match(".*:.*", table.values_of("day"))
        return "plays" in table.found or not (is_day_bare or any(_unused_times(table).values()))
    if not _all_match(r"[1-9]\d{1,6}", values):
        return False
    numbers = [*map(int, values)]
    if all(30_000 < number < 60_000 for number in numbers):
        return False  # these are days, as a spreadsheet numbers them
    # Small numbers may also count the seconds since a log began, and then they are in order.
    steps = [after - before for before, after in pairwise(numbers)]
    is_in_order = min(steps, default=0) >= 0 or max(steps) <= 0
    is_log = "user" in table.found or (is_in_order and not all(60 < n < 900 for n in numbers))
    is_library = "day" in table.found or {"album", "genre", "plays"} & {*map(key, table.headings)}
    return bool(is_library or not is_log or _unused_times(table))


def _seconds(values: pl.Series) -> pl.DataFrame:
    """As `Times.parse`, with day and month in whichever order reads more of the values."""
    readings = (Times(values.name, order, list).parse(values) for order in ("dmy", "mdy"))
    return max(readings, key=lambda times: times["seconds"].count())


def _unused_times(table: Table, unless: str = _TIME_OF_SOMETHING_ELSE) -> dict[int, bool]:
    """The place of each unused column that may say when a play was -> whether it has only days."""
    places = {}
    for place, heading, values in _unused(table):
        are_serials = _mostly(values.str.contains(r"^\d{5}([.,]\d+)?$"))
        # Only a heading can tell a spreadsheet's dates from other numbers.
        if re.search(unless, key(heading)) or (are_serials and not re.search("date|_at", heading)):
            continue
        if _mostly(values.str.contains(r"\d{4}|\d[/.-]\d+[/.-]\d")):
            seconds, is_vague = _seconds(values.alias(heading))
            is_constant = values.n_unique() == 1 < len(values)
            if _mostly(seconds.is_between(*_PLAUSIBLE_SECONDS)):
                if is_vague.all() or not is_constant:
                    places[place] = is_vague.all()
            elif not is_constant and _all_match(r"(?=.*\b20\d\d\b).*\b\d\d?:\d\d:\d\d\b.*", values):
                places[place] = False  # reading it will name the spelling as unreadable
    return places


def _with_time(table: Table) -> Table:
    needs_day = _all_match(r"\d\d?:\d\d.*", table.values_of("time"))
    if "time" in table.found and ("day" in table.found or not needs_day):
        return table
    if "day" in table.found:
        return _with_time_of_day(table)
    places = _unused_times(table)
    # A heading settles it if it is the only one of its kind. Failing that, a lone column does.
    for kind in ("start|begin", _PLAYING, "^(day|datum|fecha|data)$", ""):
        named = [place for place in places if re.search(kind, key(table.headings[place]))]
        if len(named) == 1 and (kind or not places[named[0]]):
            if needs_day or places[named[0]]:
                return _with_time_of_day(table.reading("day", named[0]))
            return table.reading("time", named[0])
    for place in places or _unused_times(table, unless=f"^(?!.*(receiv|ingest|{_PLAYING}))|id$"):
        raise _in_doubt(table, place, "when tracks were played", "time")
    return _with_date_in_parts(table)


def _with_time_of_day(table: Table) -> Table:
    """Without one, nothing tells a listen from another on the same day."""
    days = pl.Series(table.values_of("day"), dtype=pl.String)
    if "time" in table.found or not _all_match(r"[^:]*", days) or _all_match(r"\d{9,}.*", days):
        return table
    for place, heading, values in _unused(table):
        is_named = re.fullmatch(_TIME_OF_DAY, key(heading))
        are_hours = "time" in heading and _mostly(values.str.contains(r"^(0?[1-9]|[12]\d):\d\d:"))
        if (is_named or are_hours) and _all_match(r"(?i)\d\d?:\d\d(:\d\d)?( ?[ap]m)?", values):
            return table.reading("time", place)
    for place, are_days in _unused_times(table).items():
        moments = pl.Series(table.values(place))
        if not are_days and len(moments) == len(days):
            apart = _seconds(moments)["seconds"] - _seconds(days)["seconds"]
            if _mostly(apart.is_between(0, DAY)):
                return table.reading("time", place)
    return table


def _with_date_in_parts(table: Table) -> Table:
    """Joins the columns year, month and day, and any hour, minute and second."""
    columns = _unused_named(table, "year|month|day|hour|minute|second")
    parts = {key(each.heading): each.place for each in columns if _all_match(r"\d+", each.values)}
    if not parts.keys() >= {"year", "month", "day"}:
        return table
    for part, place in parts.items():
        table = table.reading(part, place)
    day = pl.format("{}-{}-{}", "year", "month", "day")
    if parts.keys() >= {"hour", "minute"}:
        clock = (
            pl.col(part).str.zfill(2) for part in ("hour", "minute", "second") if part in parts
        )
        day += " " + pl.concat_str(clock, separator=":")
    return table.deriving(day=day)


def _with_length(table: Table) -> Table:
    columns = [
        column
        for column in _unused(table)
        if re.search(_LENGTH, column.heading)
        and not re.search("zone|offset|position|stamp", column.heading)
    ]
    # A heading that speaks of playing comes first. Any other may give the length of the track.
    for place, heading, values in sorted(columns, key=lambda c: not re.search(_PLAYING, c.heading)):
        numbers = milliseconds(values, "ms_played")
        if not _mostly(numbers < 1e8) or numbers.is_in([0.0, 1.0]).all():
            continue
        field = _length_field(heading, numbers)
        if re.search(_PLAYING, heading) or _differs_between_plays(table, place):
            return table.reading(field, place)
        short = (milliseconds(values, field) < MIN_MS_PLAYED).sum()
        is_the_tracks = re.search(r"track|song|media|^time$|min", heading)
        if not is_the_tracks and short > 0.02 * len(values):  # an album has a few interludes
            raise _in_doubt(table, place, "how long each track was played", field)
    return table if table.found.keys() & LENGTH_UNITS else _with_ends(table)


def _refuse_shares(table: Table) -> None:
    """A share of a track cannot show which plays were under 30 s."""
    for place, heading, _ in _unused(table):
        if re.search("percent|pct|%|fraction", heading) and re.search(_PLAYING, heading):
            problem = "of shares, which cannot tell a skip: keep only the plays, and"
            raise _refusal(table, place, problem, "seconds_played")


def _length_field(heading: str, numbers: pl.Series) -> str:
    if re.search(r"(\b|_)min", heading):
        return "minutes_played"
    if re.search(r"(\b|_)hours", heading):
        return "hours_played"
    if re.search(r"(?<!milli)sec|(\b|_)s\)?$", heading):
        return "seconds_played"
    is_in_ms = re.search(r"milli|(\b|_)ms|ms$", heading) or (numbers > 10_000).any()
    return "ms_played" if is_in_ms else "seconds_played"


def _differs_between_plays(table: Table, place: int) -> bool:
    """Whether most tracks that recur have several values there, as their own length would not."""
    if "track" not in table.found:
        return False
    track, values = table.found["track"], defaultdict(list)
    artist = table.found.get("artist", track)
    for row in table.sample:
        if len(row) > max(artist, track, place) and row[track] and row[place]:
            values[row[artist], row[track]].append(row[place])
    differ = [len(set(each)) > 1 for each in values.values() if len(each) > 1]
    return sum(differ) > len(differ) / 2


def _with_ends(table: Table) -> Table:
    """Reads when each play ended, if that shows that some were skips."""
    starts = pl.Series(table.values_of("time"), dtype=pl.String)
    for place, _, ends in _unused_named(table, "(end|stop|finish)(p?ed)?(at|time|ts|timestamp)?"):
        if len(ends) == len(starts):
            seconds = _seconds(ends)["seconds"] - _seconds(starts)["seconds"]
            if _mostly(seconds > 0) and (seconds < MIN_MS_PLAYED / 1000).any():
                return table.reading("ended_at", place)
    return table


def _with_skip_flags(table: Table) -> Table:
    for column in _unused_named(table, "(user|track|song|playback|has)skipped|skipflag"):
        if _all_match("(?i)true|false|yes|no|[01tfyn]", column.values):
            return table.reading("skipped", column.place)
    return table


def _with_event(table: Table) -> Table:
    for place, heading, values in _unused(table):
        words = {*map(events.word, values)}
        is_named = re.fullmatch(_EVENT, key(heading))
        may_be = is_named or re.search(r"type$|status$|kind$|outcome|result", key(heading))
        if may_be and words & (events.PLAYS | events.ENDS | events.SKIPS):
            return table.reading("event", place)
        if words & events.SKIPS and "skipped" not in table.found:
            if re.search("reason|end", heading):
                return table.reading("skipped", place)
            if words & events.PLAYS and _mostly(values.str.contains("(?i)play|listen|skip")):
                return table.reading("event", place)
        if is_named and words & events.STARTS:
            return table.reading("event", place)
        if is_named and len(words) > 1:
            problem = (
                f"of events, such as {values[0][:40]!r}, of which none is called play: "
                "keep only the plays, and"
            )
            raise _refusal(table, place, problem, "event")
    return table
