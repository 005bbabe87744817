"""The radio among Last.fm's users, played by simulated listeners. It was tuned on fold 0."""

import csv

import numpy as np
import pytest

from firstspin.evaluation.models.tables import with_tags
from firstspin.models.artists.hybrid import Hybrid
from firstspin.models.evidence import Evidence
from firstspin.models.interactions import Interactions
from firstspin.models.ranking import top
from firstspin.models.tracks import Repertoire
from firstspin.radio.station import Station
from firstspin.readers import playcounts, read
from firstspin.readers.catalog import read_catalog
from tests.support.radio import Session, listed_tracks

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def lastfm(data):
    return Interactions.from_frame(playcounts(read(data / "lastfm-2k/user_artists.dat")))


def radio_of(table):
    return Repertoire.of(listed_tracks([8] * table.shape[1], 4)), table.community, Hybrid.fit(table)


def test_strangers_play_their_first_fifty_tracks_through(lastfm):
    is_held_out = np.array([int(user) % 5 == 1 for user in lastfm.users])
    radio, draws = radio_of(lastfm.of_users(np.flatnonzero(~is_held_out))), np.random.default_rng(0)
    likes = [set(lastfm.liked_by(user).tolist()) for user in np.flatnonzero(is_held_out)]
    skips = []
    for own in [own for own in likes if len(own) >= 20][:100]:
        heard = Session(*radio).listen(
            50, lambda ticket, own=own: draws.random() > (0.9 if ticket.artist in own else 0.1)
        )
        assert len({ticket.artist for ticket, _ in heard}) >= 25
        skips += [is_skipped for _, is_skipped in heard]
    assert 1 - np.mean(skips) >= 0.43


def test_whoever_asks_for_jazz_hears_jazz_and_keeps_it_in_their_list(lastfm, data):
    file = data / "lastfm-2k/catalog.csv"
    radio = _, community, hybrid = radio_of(with_tags(lastfm, read_catalog(file)))
    with file.open() as rows:
        jazz = {row["artist"] for row in csv.DictReader(rows) if "jazz" in row["tags"]}
    picks = lastfm.items.numbers(["Miles Davis", "John Coltrane", "Thelonious Monk"])

    def share_of_jazz(artists):
        return np.mean([lastfm.items[artist] in jazz for artist in artists])

    station = Session(*radio).next(30, Station(seeds=picks[:1]))
    assert share_of_jazz(ticket.artist for ticket in station) > 0.75

    session = Session(*radio, evidence=Evidence(picked=np.sort(picks)))
    assert share_of_jazz(ticket.artist for ticket, _ in session.listen(200)) > 0.5
    own, others = session.evidence, np.ones(len(community.fans), bool)
    others[picks] = others[own.liked] = False
    assert share_of_jazz(top(hybrid.scores(own, community), community.fans, 10, others)) > 0.5
