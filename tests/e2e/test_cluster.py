"""Separate processes on Kafka, with producers that are not the gateway."""

import asyncio
import base64
import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cluster import cluster, noise
from tests.support.kafka import new_prefix
from tests.support.system import eventually, names

pytestmark = pytest.mark.kafka

RADIO_TOPIC = new_prefix() + "plays"


@pytest.fixture(scope="module")
def system(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "pictures").mkdir()
    asyncio.run(kafka.create(RADIO_TOPIC, partitions=3))
    settings = {
        "FIRSTSPIN_AVATAR_FOLDER": folder / "pictures",
        "FIRSTSPIN_KAFKA_RADIO_TOPIC": RADIO_TOPIC,
        "FIRSTSPIN_KAFKA_RADIO_FIELDS": "user=who.id,artist=by,listened_at=ts,ms_played=ms",
    }
    groups = (["gateway", "neighbor"], ["descriptor", "neighbor", "recommender", "listening"])
    with cluster(folder, kafka, groups, **settings) as system:
        yield system


def encoded(*events):
    return [json.dumps(each).encode() for each in events]


def inline(user, picture):
    return {"user": user, "picture": base64.b64encode(picture).decode()}


def playcounts(system, user):
    return system.http.get(f"/v1/users/{user}").json().get("playcounts")


def thumbnail(system, user):
    answer = system.http.get(f"/v1/users/{user}/avatar")
    return answer.is_success and answer.content


def settle(system):
    """Wait until all that is on the inbound topics has been handled."""
    marker = new_prefix()
    for partition in (0, 1):
        user = f"{marker}{partition}"
        for topic in ("listening-events", "avatar-uploaded"):
            event = inline(user, noise(0)) | {"artist": "Marker"}
            system.produce(topic, encoded(event), partition=partition)
        eventually(lambda user=user: playcounts(system, user) and thumbnail(system, user))


def test_plain_events_count_whatever_partition_they_are_on(system):
    bare = {"user": "olga", "artist": "Low"}
    timed = {"user": "olga", "artist": 311, "listened_at": "2024-03-05T12:00:00Z"}
    total = {"user": "olga", "artist": "Can", "plays": 40}
    for partition in (0, 1):
        system.produce("listening-events", encoded(bare, bare, bare, timed), partition=partition)
    system.produce("listening-events", encoded(total))
    settle(system)
    profile = system.profile("olga")
    assert profile["playcounts"] == {"Low": 6, "311": 1, "Can": 40}
    assert sorted(profile["liked"]) == ["Can", "Low"]


def test_the_radios_own_topic_needs_no_bridge(system):
    plays = [
        {"who": {"id": 42}, "by": "Neu!", "ts": 1_700_000_000_000 + 300_000 * n, "ms": length}
        for n, length in enumerate([200_000, 4_000, 200_000, 31_000])
    ]
    last = plays[0] | {"by": "Last"}
    asyncio.run(system.kafka.produce(RADIO_TOPIC, encoded(*plays, *plays, last), key=b"42"))
    eventually(lambda: "Last" in (playcounts(system, "42") or ()))
    assert playcounts(system, "42") == {"Neu!": 3, "Last": 1}


def test_the_later_of_two_pictures_stands_even_if_it_is_handled_first(system):
    (system.folder / "pictures" / "later.png").write_bytes(noise(2))
    system.upload("reference", noise(2))
    now = round(time.time() * 1000)
    later, earlier = encoded({"user": "quick", "key": "later.png"}, inline("quick", noise(1)))
    system.produce("avatar-uploaded", [later], partition=0, timestamp_ms=now)
    eventually(lambda: thumbnail(system, "quick"))
    system.produce("avatar-uploaded", [earlier], partition=1, timestamp_ms=now - 1)
    settle(system)
    assert thumbnail(system, "quick") == thumbnail(system, "reference")


def test_bad_records_are_listed_with_their_reason_and_the_partition_moves_on(system):
    good = {"user": "after", "artist": "Low"}
    bad_listens = [b"\x89PNG", *encoded(good | {"listened_at": 1e13}, good | {"artist": " "})]
    bad_avatars = encoded(inline("after", b"no picture"), {"user": "after", "key": "../secret"})
    system.produce("listening-events", bad_listens + encoded(good), partition=0)
    system.produce("avatar-uploaded", bad_avatars + encoded(inline("after", noise(3))), partition=0)

    eventually(lambda: system.get("/v1/dead-letters")["total"] == 5)
    reasons = " ".join(letter["reason"] for letter in system.get("/v1/dead-letters")["items"])
    for cause in ("malformed", "in the future", "`artist` is empty", "picture", "relative path"):
        assert cause in reasons
    eventually(lambda: playcounts(system, "after") == {"Low": 1} and thumbnail(system, "after"))


def test_a_user_deleted_with_events_in_flight_stays_deleted_and_can_sign_up_again(system):
    listen = {"user": "gone", "artist": "Low"}
    system.listens([listen])
    with system.process_of("listening").frozen():
        system.call("POST", "/v1/listens", 202, json=[listen])
        system.call("PUT", "/v1/users/gone/avatar", 202, content=noise(4))
        system.produce("listening-events", encoded(listen))
        system.produce("avatar-uploaded", encoded(inline("gone", noise(5))))
        system.call("DELETE", "/v1/users/gone", 204)
    settle(system)
    system.call("GET", "/v1/users/gone", 404)

    system.produce("listening-events", encoded(listen | {"artist": "Can"}))
    assert eventually(lambda: playcounts(system, "gone")) == {"Can": 1}


def test_a_backfill_that_overlaps_the_live_stream_counts_each_listen_once(system, tmp_path):
    listens = [
        {"user": f"both{n % 3}", "artist": f"A{n % 5}", "listened_at": 1_700_000_000 + n}
        for n in range(3000)
    ]
    history = tmp_path / "history.tsv"
    rows = ("\t".join(map(str, each.values())) for each in listens[:2000])
    history.write_text("\n".join(["user\tartist\tlistened_at", *rows]))
    with ThreadPoolExecutor(1) as thread:
        backfill = thread.submit(system.command, "replay", history)
        while not backfill.done():
            system.produce("listening-events", encoded(*listens[1000:]))
            time.sleep(0.5)
        backfill.result()
    settle(system)
    for user in range(3):
        assert playcounts(system, f"both{user}") == {f"A{n}": 200 for n in range(5)}


def test_two_neighbor_replicas_agree(system):
    for number in range(100, 112):
        system.like(f"fan{number}", f"Band {number}")
        system.upload(f"fan{number}", noise(number))
    system.call("DELETE", "/v1/users/fan100", 204)

    def searches():
        return [each.metric("firstspin_neighbor_search_seconds_count") for each in system.processes]

    def both_have_answered():
        lists.append(system.call("POST", "/v1/recommendations/preview", content=noise(99)))
        return all(now > then for now, then in zip(searches(), before, strict=True))

    before, lists = searches(), []
    eventually(both_have_answered)
    assert all(each == lists[0] for each in lists)
    assert lists[0]["source"] == "picture"
    assert "Band 101" in names(lists[0])
    assert "Band 100" not in names(lists[0])
    assert [each.metric("firstspin_index_users") for each in system.processes] == [11, 11]


def test_redis_restored_from_a_backup_catches_up_from_kafka(system, tmp_path):
    listen = {"user": "restored", "artist": "Low"}
    server = system.servers
    system.listens([listen])
    server.kill()
    shutil.copytree(server.folder, tmp_path / "backup")
    server.start()
    eventually(lambda: all(each.is_ready() for each in system.processes))

    system.call("POST", "/v1/listens", 202, json=[listen, listen])
    system.produce("listening-events", encoded(listen))
    system.produce("avatar-uploaded", encoded(inline("restored", noise(6))))
    eventually(lambda: playcounts(system, "restored") == {"Low": 4})
    picture = eventually(lambda: thumbnail(system, "restored"))

    server.kill()
    shutil.rmtree(server.folder)
    shutil.copytree(tmp_path / "backup", server.folder)
    server.start()
    eventually(lambda: playcounts(system, "restored") == {"Low": 4})
    assert eventually(lambda: thumbnail(system, "restored")) == picture
