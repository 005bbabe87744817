import pytest

from firstspin.errors import InputError
from firstspin.readers import playcounts, read, sources

MOMENT = 1_710_507_900  # 2024-03-15 13:05 UTC
DAY = 86_400


def table(*times):
    return "artist\ttime\n" + "".join(f"Air\t{time}\n" for time in times)


@pytest.mark.parametrize(
    "spelling",
    [
        *["1710507900", "1710507900000", "1710507900000000", "1710507900000000000", "1.7105079e9"],
        *[
            "2024-03-15T13:05:00Z",
            "2024-03-15 13:05:00",
            "2024-03-15T13:05:00.000",
            "20240315130500",
        ],
        *["2024-03-15T18:35+05:30", "2024-03-15 08:05:00 -0500", "2024-03-15 13:05:00 +0000 UTC"],
        *["15 Mar 2024, 13:05", "15-MAR-24 13:05", "March 15, 2024 at 1:05PM", "2024/3/15 13:05"],
        *[
            "Fri, 15 Mar 2024 13:05:00 GMT",
            "15.03.2024 13:05",
            "15/03/24 13:05",
            "3/15/2024 1:05 pm",
        ],
        *["15-03-24 13:05:00", "45366.5451388889"],
    ],
)
def test_spellings_of_one_moment(rows, spelling):
    assert rows(table(spelling), "time") == [MOMENT]


def test_spellings_may_be_mixed_and_a_time_may_be_missing(rows):
    text = table("1710507900.5", "2024-03-15T13:05:00Z", "", "15 Mar 2024 12:05 AM")
    assert rows(text, "time") == [MOMENT + 0.5, MOMENT, None, MOMENT - 13 * 3600]


def test_a_date_and_a_clock_in_two_columns_are_one_time(rows):
    assert rows("artist,Date,Time\nAir,2024-03-15,13:05\n", "time") == [MOMENT]


def test_an_ambiguous_day_and_month_names_the_option_that_settles_it(rows):
    text = table("03/03/2024 13:05", "03/04/2024 13:05")
    with pytest.raises(InputError, match=r"'03/04/2024 13:05' \(line 3\).*--date-order"):
        rows(text, "time")
    assert rows(text, "time", date_order="mdy")[1] == MOMENT - 11 * DAY
    assert rows(text, "time", date_order="dmy")[1] == MOMENT + 19 * DAY
    with pytest.raises(InputError, match="has both"):
        rows(table("15/03/2024", "03/15/2024"), "time")


def test_one_date_far_down_the_file_settles_all_the_others(rows, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 100)
    text = table(*["03/04/2024 13:05"] * 20, "03/15/2024 13:05")
    assert rows(text, "time") == [MOMENT - 11 * DAY] * 20 + [MOMENT]


def test_times_that_a_spreadsheet_rounded_are_refused(rows):
    with pytest.raises(InputError, match="rounded"):
        rows(table("1.71051E+12", "1.71051E+12"), "time")


@pytest.mark.parametrize(
    "times",
    [range(1, 7), [0] * 6, ["01 Jan 1970 00:00"] * 6, ["2024-03-15"] * 6, ["20240315"] * 6],
)
def test_placeholders_and_whole_days_are_distinct_listens(write, times):
    assert playcounts(read(write(table(*times))))["plays"].to_list() == [6]
