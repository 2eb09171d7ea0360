"""Ordered, bounded work on background threads."""

import collections
import concurrent.futures
import os
from collections.abc import Callable, Generator, Iterable

# NumPy work on tile-sized arrays holds the GIL too often for more threads to help.
CPU_THREADS = min(os.cpu_count() or 1, 8)


def map_ahead[T, R](
    function: Callable[[T], R], items: Iterable[T], threads: int = CPU_THREADS
) -> Generator[R]:
    """Like `map`, working at most two items a thread ahead so that memory stays bounded."""
    pending: collections.deque[concurrent.futures.Future[R]] = collections.deque()
    pool = concurrent.futures.ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
