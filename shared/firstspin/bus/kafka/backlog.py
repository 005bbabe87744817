"""How many bytes of the listens that this process sent are still to be counted."""

from collections import defaultdict, deque

from aiokafka import TopicPartition

from firstspin.bus.kafka.feed import read_marks
from firstspin.store.transport.positions import Positions


class Backlog:
    """Kafka gives lag in records, and one of these holds from one listen to a thousand."""

    def __init__(self, positions: Positions) -> None:
        self._positions = positions
        self._sent = defaultdict[TopicPartition, deque[tuple[int, int]]](deque)
        self._topic_ids: dict[TopicPartition, str] = {}
        self._size = 0

    def add(self, partition: TopicPartition, offset: int, size: int) -> None:
        self._sent[partition].append((offset, size))
        self._size += size

    async def size_in_bytes(self) -> int:
        marks = await read_marks(self._positions, "listening", list(self._sent))
        for partition, mark in marks.items():
            is_made_anew = self._topic_ids.get(partition, mark.topic_id) != mark.topic_id
            self._topic_ids[partition] = mark.topic_id
            sent = self._sent[partition]
            while sent and (is_made_anew or sent[0][0] < mark.offset):
                self._size -= sent.popleft()[1]
        return self._size
