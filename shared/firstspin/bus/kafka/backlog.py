"""How many bytes of the listens that this process sent are still to be counted."""

from collections import defaultdict, deque

from aiokafka import TopicPartition

from firstspin.bus.kafka.feed import read_bookmarks
from firstspin.store.transport.positions import Positions


class Backlog:
    """Kafka's own lag is in records. That is no measure, as one holds up to a thousand listens."""

    def __init__(self, positions: Positions) -> None:
        self._positions = positions
        self._sent = defaultdict[TopicPartition, deque[tuple[int, int]]](deque)
        self._topic_ids: dict[TopicPartition, str] = {}
        self._size = 0

    def add(self, partition: TopicPartition, offset: int, size: int) -> None:
        self._sent[partition].append((offset, size))
        self._size += size

    async def size_in_bytes(self) -> int:
        bookmarks = await read_bookmarks(self._positions, "listening", list(self._sent))
        for partition, bookmark in bookmarks.items():
            is_made_anew = self._topic_ids.get(partition, bookmark.topic_id) != bookmark.topic_id
            self._topic_ids[partition] = bookmark.topic_id
            sent = self._sent[partition]
            while sent and (is_made_anew or sent[0][0] < bookmark.offset):
                self._size -= sent.popleft()[1]
        return self._size
