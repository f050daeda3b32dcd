"""Python's cycle collector walks all objects again and again while millions are being made."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

__all__: list[str] = []


@contextmanager
def collector_paused() -> Iterator[None]:
    """What is in no cycle is still freed at once. The rest waits until the block ends."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
