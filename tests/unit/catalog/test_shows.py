import pytest

from firstspin.catalog import Catalog, Show
from firstspin.listens import unix_seconds


def checked(time):
    show = Show(time, "Chicago")
    show.check()
    return show


@pytest.mark.parametrize(
    ("time", "local_time", "start"),
    [
        ("2027-01-22", "2027-01-22", "2027-01-22T00:00:00+00:00"),
        ("2027-01-22 20:00", "2027-01-22T20:00", "2027-01-22T20:00:00+00:00"),
        ("2027-01-22T20:00-06:00", "2027-01-22T20:00", "2027-01-22T20:00:00-06:00"),
        ("2027-01-22T20:00+00:00", "2027-01-22T20:00", "2027-01-22T20:00:00+00:00"),
        ("2027-01-23T02:00Z", None, "2027-01-23T02:00:00+00:00"),
        (1800662400, None, "2027-01-23T00:00:00+00:00"),
    ],
)
def test_a_show_keeps_its_own_day_and_time(time, local_time, start):
    assert (checked(time).local_time, checked(time).start.isoformat()) == (local_time, start)


def test_a_day_that_format_1_stored_is_still_that_day():
    assert Show(unix_seconds("2027-01-22")).local_time == "2027-01-22"


@pytest.mark.parametrize(
    ("time", "still_listed", "gone"),
    [
        ("2027-01-22", "2027-01-22T23:59-06:00", "2027-01-23T06:01-06:00"),
        ("2027-01-22T20:00", "2027-01-22T19:59-06:00", "2027-01-23T02:01-06:00"),
        ("2027-01-22T20:00-06:00", "2027-01-22T19:59-06:00", "2027-01-22T20:01-06:00"),
    ],
)
def test_a_show_is_upcoming_until_it_starts_in_its_city(time, still_listed, gone):
    catalog = Catalog(shows={7: [checked(time)]})
    assert catalog.upcoming("chicago", unix_seconds(still_listed)) == [(7, checked(time))]
    assert catalog.upcoming("chicago", unix_seconds(gone)) == []
