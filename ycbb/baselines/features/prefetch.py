"""Work that goes on in threads while the model is busy. Each keeps only a few items waiting."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")


def _next(pool: ThreadPoolExecutor, source: Iterator[Item]) -> Future[Item | None]:
    # The context holds the progress display and the list of protected inputs.
    return pool.submit(copy_context().run, lambda: next(source, None))


def prefetched(items: Iterable[Item], depth: int = 2) -> Iterator[Item]:
    """The items in order, made in another thread. None ends them."""
    source = iter(items)
    with ThreadPoolExecutor(1) as thread:
        waiting = deque(_next(thread, source) for _ in range(depth))
        while (item := waiting.popleft().result()) is not None:
            waiting.append(_next(thread, source))
            yield item


def interleaved(sources: Iterable[Iterator[Item]], workers: int) -> Iterator[Item]:
    """The items of `workers` sources at a time, as they become ready."""
    unstarted = iter(sources)
    with ThreadPoolExecutor(workers) as pool:
        running = {_next(pool, source): source for source in islice(unstarted, workers)}
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                source = running.pop(future)
                item = future.result()
                for following in islice(unstarted, 1) if item is None else [source]:
                    running[_next(pool, following)] = following
                if item is not None:
                    yield item


def consume_behind(items: Iterable[Item], consume: Callable[[Item], None], depth: int = 4) -> None:
    """Make the items in this thread, and consume them in order in another."""
    with ThreadPoolExecutor(1) as thread:
        waiting: deque[Future[None]] = deque()
        for item in items:
            waiting.append(thread.submit(consume, item))
            while waiting and (len(waiting) > depth or waiting[0].done()):
                waiting.popleft().result()
        for future in waiting:
            future.result()
