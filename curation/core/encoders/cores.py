"""One clip to a core. Cores that share a clip wait for each other, and for the decoder."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

__all__: list[str] = []

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@contextmanager
def one_to_a_core(
    work: Callable[[_Item], _Result], items: Sequence[_Item]
) -> Iterator[list[Future[_Result]]]:
    """Work on as many items at once as torch has threads. Leaving drops those not yet begun."""
    import torch

    def alone() -> None:
        torch.get_num_threads()  # A thread's first call takes the default, and would undo the next.
        torch.set_num_threads(1)

    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(cores, initializer=alone)
    try:
        yield [pool.submit(work, item) for item in items]
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)  # It is also the default of threads that start later.
