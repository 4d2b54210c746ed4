import threading
import time

import numpy as np
import pytest

import napari_meanshift as ms
from napari_meanshift.execution.pipeline import Stage, run_stages
from napari_meanshift.execution.team import Team

pytestmark = pytest.mark.parametrize("workers", [1, 2, 5])


def run(items, stages, workers):
    with Team(workers, ms.Image(np.zeros((2, 2))), frames=None) as team:
        yield from run_stages(items, stages, team)


def in_order(work):
    return Stage(lambda _, item: work(item), state=())


def divide(item):
    return 12 // (3 - item)


def dawdle(item):
    time.sleep(item * 7 % 5 / 2000)  # so that later items overtake earlier ones
    return item


def test_ordered_stages_and_results_keep_the_order(workers):
    seen = []

    def note(seen, item):
        seen.append(item)
        return item

    stages = [Stage(dawdle), Stage(note, seen), Stage(dawdle)]
    assert list(run(range(30), stages, workers)) == seen == list(range(30))


def test_items_are_worked_on_together(workers):
    everyone = threading.Barrier(workers, timeout=30)
    arrivals = run(range(workers), [Stage(lambda _: everyone.wait())], workers)
    assert sorted(arrivals) == list(range(workers))


@pytest.mark.parametrize("ordered", [False, True])
def test_a_failure_comes_after_the_results_before_it(workers, ordered):
    stages = [Stage(dawdle), in_order(divide) if ordered else Stage(divide), in_order(dawdle)]
    results = run(range(30), stages, workers)
    assert [next(results) for _ in range(3)] == [4, 6, 12]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_closing_reads_no_further_and_leaves_no_thread(workers):
    before, source = set(threading.enumerate()), iter(range(100))
    results = run(source, [in_order(dawdle)], workers)
    next(results)
    results.close()
    assert next(source) <= workers + 1
    assert set(threading.enumerate()) <= before


def test_parts_keep_their_order_even_when_they_have_parts_of_their_own(workers):
    with Team(workers, ms.Image(np.zeros((2, 2))), frames=1) as team:
        sums = team.map(lambda part: sum(team.map(dawdle, range(part))), range(9))
    assert sums == [sum(range(part)) for part in range(9)]


def test_a_failing_part_fails_the_whole_and_spares_the_rest(workers):
    begun = []
    with Team(workers, ms.Image(np.zeros((2, 2))), frames=1) as team:
        with pytest.raises(ZeroDivisionError):
            team.map(lambda part: begun.append(part) or dawdle(divide(part)), range(100_000))
        assert len(begun) < 100_000
