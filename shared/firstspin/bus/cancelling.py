"""Loops that end when they are told to."""

import asyncio


def raise_if_cancelled() -> None:
    """On Python 3.11, a Redis call that ends just as it is cancelled swallows the cancellation."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
