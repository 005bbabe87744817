"""Version 10 of Kafka's Metadata request, which aiokafka lacks.

It is the first to give a topic's id, and only that tells a topic from an earlier one of its name.
"""

import asyncio
from collections.abc import Iterable
from typing import NamedTuple

from aiokafka import AIOKafkaClient
from aiokafka.errors import UnknownTopicOrPartitionError, for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Schema,
    TaggedFields,
    UInt32,
)

_TEXT = CompactString("utf-8")
_UUID = Schema(*((part, UInt32) for part in "abcd"))
_TAGS = ("tags", TaggedFields)
_BROKERS = CompactArray(("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)
_PARTITIONS = CompactArray(
    ("error", Int16),
    *((field, Int32) for field in ("index", "leader", "leader_epoch")),
    *((field, CompactArray(Int32)) for field in ("replicas", "in_sync", "offline")),
    _TAGS,
)


class _Response(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", _BROKERS),
        ("cluster_id", _TEXT),
        ("controller", Int32),
        (
            "topics",
            CompactArray(
                ("error", Int16),
                ("name", _TEXT),
                ("id", _UUID),
                ("is_internal", Boolean),
                ("partitions", _PARTITIONS),
                ("operations", Int32),
                _TAGS,
            ),
        ),
        ("operations", Int32),
        _TAGS,
    )


class _Body(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    FLEXIBLE_VERSION = True
    RESPONSE_TYPE = _Response
    SCHEMA = Schema(
        ("topics", CompactArray(("id", _UUID), ("name", _TEXT), _TAGS)),
        *((flag, Boolean) for flag in ("create", "cluster_operations", "topic_operations")),
        _TAGS,
    )


class _Request(Request[_Body]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, names: Iterable[str]) -> None:
        self._topics: list[object] = [((0, 0, 0, 0), name, {}) for name in names]

    def build(self, body: type[_Body]) -> _Body:
        return body(self._topics, False, False, False, {})


class Description(NamedTuple):
    id: str
    partitions: int


async def describe(client: AIOKafkaClient, names: Iterable[str]) -> dict[str, Description]:
    """Describes those of the named topics that exist. Asking never creates one."""
    while (broker := client.get_random_node()) is None:  # none is listed while Kafka starts
        await client.force_metadata_update()
        await asyncio.sleep(0.1)
    response = await client.send(broker, _Request(names))
    found = {}
    for error, name, uuid, _, partitions, *_ in response.topics:
        if not error:
            found[name] = Description("".join(f"{part:08x}" for part in uuid), len(partitions))
        elif error != UnknownTopicOrPartitionError.errno:
            raise for_code(error)(name)
    return found
