"""Times tasks against each other. They take turns, so that a change in load affects all alike."""

import statistics
import time


def samples(tasks, turns, calls=1):
    """Returns the time of each call of each task. A first turn, to warm up, is left out."""
    times = [[] for _ in tasks]
    for _ in range(turns + 1):
        for task, each in zip(tasks, times, strict=True):
            for _ in range(calls):
                start = time.perf_counter()
                task()
                each.append(time.perf_counter() - start)
    return [each[calls:] for each in times]


def medians(tasks, turns, calls=1):
    return list(map(statistics.median, samples(tasks, turns, calls)))
