"""Finds rules whose premise is several events, in a log or in a wide table."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from duckconfirm.counting.cells import CELLS, cells_from_margins
from duckconfirm.counting.kernel.count.pairs import Piece
from duckconfirm.counting.kernel.count.top_k import Scorer, TopKFilter
from duckconfirm.counting.kernel.rules import transactions, wide_table
from duckconfirm.counting.kernel.rules.eclat import Frequent, frequent_itemsets
from duckconfirm.counting.kernel.rules.family import possible_rules
from duckconfirm.counting.kernel.rules.gain import Counts, Rules, gain_p, rules_of
from duckconfirm.counting.kernel.rules.near_copies import originals
from duckconfirm.counting.kernel.rules.slices import Slices, hold_within_strata, pooled_sums
from duckconfirm.counting.kernel.rules.transactions import NO_EVENT, Transactions
from duckconfirm.counting.kernel.runtime.arrow import table_of, to_arrow
from duckconfirm.counting.kernel.runtime.jit import Array
from duckconfirm.counting.kernel.runtime.workers import Workers
from duckconfirm.errors import Error
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.rules import DEFAULT_MIN_COUNT, Keep, RuleSearch
from duckconfirm.program import Program

# The most frequent itemsets that a search holds. By default that must not depend on the machine.
DEFAULT_BUDGET = 2_000_000
_TIMES_MORE_IF_ASKED, _BYTES_FOR_AN_ITEMSET = 8, 160
# Where premises are counted in a second pass, each itemset costs a bit for every unit.
_UNITS_AT_FULL_BUDGET, _LEAST_SHARE_OF_BUDGET = 1_000_000, 0.05
_IN_A_TASK = 1 << 15


class RuleCounts(NamedTuple):
    """The result of `count`.

    - `groups`, `x_events`, `y_events`: as in `cooccurrence.EventCounts`. A wide table's x's also
      have `operator` and `cut`, which are NULL for a label. A number's `value` is NULL.
    - `rules`: `x_ids` (a list), `size`, `y_id`, the four cells, any sums of the pooling,
      `family_size`, `gain` and `gain_p`.
    """

    groups: pa.Table
    x_events: pa.Table
    y_events: pa.Table
    rules: pa.Table
    min_count: int  # as used
    is_min_count_raised: bool


def count(
    plan: Plan, search: RuleSearch, batches: Iterable[pa.RecordBatch], workers: Workers
) -> RuleCounts | None:
    """Find the rules, or return None if there are no rows.

    The batches are as for `cooccurrence.count`. A plan with no unit is a wide table: its batches
    have no `unit`, may have an int64 `weight`, and have a double for each of `search.cuts`.
    Every value but NULL is an event. With a `top_k`, rules that cannot be among the best may be
    left out. Raises `FallBack` if a unit is in two strata.
    """
    if plan.unit:
        units = transactions.of_units(plan, batches, workers)
    else:
        units = wide_table.of_rows(plan, search.cuts, batches, workers)
    if units is None:
        return None
    frequent = _frequent(units, search, workers)
    rules = _Selection(plan, search, units, frequent, workers).table()
    is_raised = search.min_count is None and frequent.min_count > DEFAULT_MIN_COUNT
    return RuleCounts(*units.described(), rules, frequent.min_count, is_raised)


def _frequent(units: Transactions, search: RuleSearch, workers: Workers) -> Frequent:
    budget = DEFAULT_BUDGET
    if not units.is_symmetric and search.max_size > 1:
        share = _UNITS_AT_FULL_BUDGET / len(units.start)
        budget = int(budget * np.clip(share, _LEAST_SHARE_OF_BUDGET, 1))
    asked, size = DEFAULT_MIN_COUNT, search.max_size
    if search.min_count is not None:
        asked, fitting = max(1, search.min_count), workers.memory.limit // _BYTES_FOR_AN_ITEMSET
        most = int(np.clip(fitting, budget, _TIMES_MORE_IF_ASKED * budget))
        frequent = frequent_itemsets(units, size, asked, most, workers, gives_up=True)
        if frequent.min_count == asked:
            return frequent
    frequent = frequent_itemsets(units, size, asked, budget, workers)
    if frequent.min_count > asked and not len(frequent.counts):
        raise Error(
            "RULES would have to search too many sets of events, whatever `min_count` is. "
            "Lower `max_size`, or leave out the events that nearly every unit has."
        )
    if search.min_count is not None:
        raise Error(
            f"With `min_count := {search.min_count}`, RULES would have to search more than "
            f"{most:,} sets of events. Use `min_count := {frequent.min_count}`, which fits, "
            "or lower `max_size`."
        )
    return frequent


class _Selection:
    """From the frequent itemsets to the rules that are kept."""

    def __init__(
        self,
        plan: Plan,
        search: RuleSearch,
        units: Transactions,
        frequent: Frequent,
        workers: Workers,
    ) -> None:
        self._plan, self._search, self._units, self._workers = plan, search, units, workers
        self._frequent, self._counts = frequent, Counts.of(units, frequent, workers)
        # By size. Each size has an equal share of the chance of error (Webb 2008).
        self._families = search.max_size * possible_rules(units, search.max_size)
        self._limits = (1 - search.level) / np.maximum(1, self._families)
        self._best = [TopKFilter(plan.top_k, m) for m in self._families] if plan.top_k else []

    def table(self) -> pa.Table:
        search, units, workers = self._search, self._units, self._workers
        rules = self._screened()
        if search.tests_rules and (self._plan.strata or search.activity) and len(rules.size):
            slices = Slices.of(units, search.activity, search.max_size)
            rules = rules.take(hold_within_strata(units, rules, slices, self._limits, workers))
        columns = self._columns(rules)
        if search.keep is Keep.BEST:
            order = self._default_order(rules, columns)
            kept = order[originals(units, rules.take(order), workers)]
            rules, columns = rules.take(kept), _taken(columns, kept)
        if self._best:
            kept = self._top_rows(rules, columns)
            rules, columns = rules.take(kept), _taken(columns, kept)
        chances = workers.each(
            lambda task: gain_p(rules.take(task), self._counts, search.fisher_tail),
            _tasks(len(rules.size), _IN_A_TASK // 8),
            progress=(92, 95),
        )
        premise, ends = rules.premise, np.append(0, rules.size.cumsum(dtype=np.int64))
        x_ids = pa.LargeListArray.from_arrays(
            to_arrow(ends), to_arrow(premise[premise != NO_EVENT])
        )
        return table_of(
            {"x_ids": x_ids, "size": rules.size.astype(np.int32), "y_id": rules.y}
            | columns
            | {"family_size": self._families[rules.size], "gain": rules.gain}
            | {"gain_p": np.concatenate(list(chances))}
        )

    def _screened(self) -> Rules:
        """The rules that pass every test that needs no second look at the units."""
        search, workers = self._search, self._workers
        log_limits = np.log(self._limits) if search.tests_rules else np.empty(0)
        must_improve, is_symmetric = search.keep is not Keep.ALL, self._units.is_symmetric
        ranks_now = self._best and not search.tests_rules and not self._plan.is_adjusted

        def work(task: slice) -> Rules:
            itemsets, n11 = self._frequent.itemsets[task], self._frequent.counts[task]
            rules = rules_of(itemsets, n11, self._counts, is_symmetric, must_improve, log_limits)
            if search.tests_rules:
                chances = gain_p(rules, self._counts, search.fisher_tail)
                return rules.take(chances <= self._limits[rules.size])
            return rules.take(self._top_rows(rules, self._columns(rules))) if ranks_now else rules

        pieces, found = [], 0
        for piece in workers.each(work, _tasks(len(self._frequent.counts), _IN_A_TASK), (77, 80)):
            found += len(piece.size)
            if not workers.memory.holds_pairs(found):
                raise Error(
                    f"RULES found at least {found:,} rules, too many for memory_limit. "
                    "Raise `min_count` or memory_limit, or lower `max_size`."
                )
            pieces.append(piece)
        return Rules.joined(pieces)

    def _columns(self, rules: Rules) -> Piece:
        """The four cells, and any sums over strata."""
        plan, units, y = self._plan, self._units, rules.y
        cells = cells_from_margins(rules.n11, rules.x1, units.support[y], self._counts.units[y])
        sums = {}
        if plan.is_adjusted:
            assert plan.pooling
            slices = Slices.of(units, plan.activity, self._search.max_size)
            sums = pooled_sums(units, rules, slices, plan.pooling.program, self._workers)
        return sums | dict(zip(CELLS, cells, strict=True))

    def _top_rows(self, rules: Rules, columns: Piece) -> Array:
        """Sizes differ in their families, so each is filtered on its own."""
        kept = []
        for size in range(1, len(self._best)):
            rows = np.flatnonzero(rules.size == size)
            kept.append(self._best[size].apply(_taken(columns, rows) | {"row": rows})["row"])
        return np.sort(np.concatenate(kept))

    def _default_order(self, rules: Rules, columns: Piece) -> Array:
        """Ties go to the shorter premise, and then by the events' names."""
        scores, place = np.empty(len(rules.size)), self._units.place_by_name
        for size in range(1, len(self._families)):
            rows = np.flatnonzero(rules.size == size)
            scores[rows] = _scores(self._search.order, self._families[size], _taken(columns, rows))
        names = np.sort(place[rules.premise]).T[::-1]
        return np.lexsort((place[rules.y], *names, rules.size, -scores))


def _scores(programs: Sequence[Program], family_size: float, columns: Piece) -> Array:
    scores = np.full(len(columns["n11"]), np.nan)
    for program in programs:
        unknown = np.flatnonzero(np.isnan(scores))
        scores[unknown] = Scorer(program, family_size).scores(_taken(columns, unknown))
    return scores


def _taken(columns: Piece, rows: Array) -> Piece:
    return {name: column.take(rows) for name, column in columns.items()}


def _tasks(rows: int, step: int) -> list[slice]:
    """There is always one, so that an empty result has its columns."""
    return [slice(at, at + step) for at in range(0, max(1, rows), step)]
