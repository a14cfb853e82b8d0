"""The product for order in time: the pairs in which y follows x within a window."""

from collections.abc import Callable, Iterable
from functools import partial

import pyarrow as pa

from duckconfirm.counting.kernel.count import followup
from duckconfirm.counting.kernel.count.pairs import Piece
from duckconfirm.counting.kernel.count.precedence import with_order
from duckconfirm.counting.kernel.count.sparse_product import Mask
from duckconfirm.counting.kernel.count.timelines import Timelines
from duckconfirm.counting.kernel.ingest import incidence
from duckconfirm.counting.kernel.ingest.units import PartitionedRows
from duckconfirm.counting.kernel.runtime.jit import Array
from duckconfirm.counting.kernel.runtime.workers import Scratch, Workers
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.population import Moments


def product(
    plan: Plan, window: Moments, rows: PartitionedRows, workers: Workers
) -> tuple[
    Array, Array, list[range], Callable[[range], Iterable[Piece]], Callable[[pa.Table], pa.Table]
]:
    """The margins, the tasks, what counts a task's pairs, and what completes those kept."""
    vocabulary, min_count, scratch = rows.vocabulary, plan.min_count, Scratch()
    matrix = incidence.allocate(rows, workers.memory)
    timelines = Timelines(matrix, vocabulary, workers, ties=window.ties)
    units_by_group = incidence.fill(matrix, rows, workers, timelines.add_block)
    # One y can follow any number of moments, so a rare y cannot be ruled out.
    is_frequent = vocabulary.rows_of_event >= min_count
    mask = Mask.of(vocabulary, matrix, is_frequent, min_y_rows=0, is_triangle=False)
    sums = timelines.event_sums()
    return (
        units_by_group,
        matrix.support,
        mask.tasks(),
        lambda xs: followup.count_pairs(xs, mask, timelines, min_count, sums, scratch),
        partial(with_order, window, timelines, workers),
    )
