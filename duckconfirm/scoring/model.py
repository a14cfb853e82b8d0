"""The stage that adjusts by a model. It gives each table the sums that strata would have given."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from statistics import NormalDist

from duckconfirm.binder.engine import Engine
from duckconfirm.binder.source import Source
from duckconfirm.counting.sql.nulls import NULL_VAR
from duckconfirm.errors import Error
from duckconfirm.fitting.request import Estimate, Event, Fit, Request
from duckconfirm.measures.clustered import MANY_CLUSTERS
from duckconfirm.planner.columns import Kind, Variable
from duckconfirm.planner.plan import Plan
from duckconfirm.planner.strategy import Counts
from duckconfirm.scoring.model_rows import EventKey, covariate, model_rows
from duckconfirm.scoring.stages import Stage
from duckconfirm.sqlgen.clauses import commas, literal, of
from duckconfirm.sqlgen.symbols import double
from duckconfirm.sqlgen.template import Sql, Step, sql, step, verbatim

MAX_FITS = 500
# What screening reads, and so what must shrink to allow for having few clusters.
_SCREENED = (
    *("risk_with", "risk_without", "risk_if_equal", "arm_weight"),
    *("cmh_variance", "room_above", "room_below"),
)
MODEL_SUMS = (
    *_SCREENED,
    *("usable_strata", "used_with_x", "used_without_x", "pooled_expected"),
    *("risk_spread", "sato_slope", "sato_level"),
)
_NOTES = ("model_flag", "determined_by")


def fitted_model(plan: Plan, source: Source[Engine], level: float) -> Stage:
    """For pairs, or for candidates, each of which joins the covariates in a fit of its own."""

    def run(counts: Counts) -> Counts:
        tables = Step("numbered_counts", _numbered(plan, counts))
        values = [_row(0, Estimate(0), plan, level, None)]
        if source.engine.runs_now:
            tables = Step("held_counts", Sql(verbatim(_held(tables, source))))
            values += _Fits(plan, source, tables).rows(level)
        kept = [name for name in counts.columns if name not in MODEL_SUMS]
        fitted = step(
            "fitted_counts",
            """
            SELECT {kept}, {sums}
            FROM {tables} t
            LEFT JOIN (VALUES {values}) AS m(fit, {names}) ON m.fit = t.fit
            """,
            kept=of("t", [*kept, *counts.cells]),
            sums=of("m", [*MODEL_SUMS, *_NOTES]),
            tables=tables,
            values=values,
            names=[*MODEL_SUMS, *_NOTES],
        )
        return replace(counts, tables=fitted, columns=(*kept, *MODEL_SUMS, *_NOTES))

    return Stage("rr_adj", run, needs_every_pair=True, needs_python=True)


def _numbered(plan: Plan, counts: Counts) -> Sql:
    identity = ["x_var"] if plan.candidates else ["x_var", "x_value", "y_var", "y_value"]
    return sql(
        "SELECT *, row_number() OVER (ORDER BY {order}) AS fit, {group} AS grp FROM {tables}",
        order=[*plan.key_names, *identity],
        group=f"dense_rank() OVER (ORDER BY {commas(plan.key_names)})" if plan.keys else "1",
        tables=counts.tables,
    )


def _held(tables: Step, source: Source[Engine]) -> str:
    return source.engine.hold(source.statement(sql("SELECT * FROM {tables}", tables=tables)))


@dataclass(frozen=True)
class _Fits:
    plan: Plan
    source: Source[Engine]
    tables: Step

    def rows(self, level: float) -> Iterator[str]:
        """A row of VALUES for each table."""
        plan, events = self.plan, dict[EventKey, Event]()
        fits: dict[int, dict[int, Fit]] = defaultdict(dict)
        wanted = self._wanted()
        for number, group, x, y, left_out, _ in wanted:
            for key in (x, y):
                events.setdefault(key, Event(_covariate_of(key, plan) or f"event{len(events)}"))
            fits[group][number] = Fit(events[x], events[y], left_out)
        request = Request(
            tuple(map(covariate, (*plan.covariates, *plan.candidates))),
            (),
            weight="weight" if plan.weight else None,
            cluster="cluster" if plan.cluster else None,
        )
        groups = step(
            "groups", "SELECT DISTINCT {keys}, grp FROM {t}", keys=plan.key_names, t=self.tables
        )
        requests = {
            group: replace(request, fits=tuple(own.values())) for group, own in fits.items()
        }
        if not requests:
            return
        query = self.source.statement(model_rows(plan, list(events), groups))
        found = self.source.engine.fit(query, requests)
        safe_z = {number: z for number, *_, z in wanted}
        for group, own in fits.items():
            for number, estimate in zip(own, found[group], strict=True):
                yield _row(number, estimate, plan, level, safe_z[number])

    def _wanted(self) -> list[tuple[int, int, EventKey, EventKey, frozenset[str], float | None]]:
        """Each table's number, group, events, the covariates to leave out, and its `safe_z`."""
        plan = self.plan
        described = "x_var, CAST(x_value AS STRING), y_var, CAST(y_value AS STRING), safe_z"
        query = sql(
            "SELECT fit, grp, {described} FROM {tables} LIMIT {most}",
            described="x_var" if plan.candidates else described,
            tables=self.tables,
            most=str(MAX_FITS + 1),
        )
        rows = self.source.engine.rows(self.source.statement(query))
        if len(rows) > MAX_FITS:
            raise Error(
                f"This adjustment needs a model for each of more than {MAX_FITS} rows. Ask for "
                "fewer, as with `min_count`, or force exact strata with `method := 'strata'`."
            )
        if plan.candidates:
            x, y = (EventKey(side.name, side.only.var, None) for side in (plan.x, plan.y))
            return [
                (fit, group, x, y, _names(plan.candidates, {var}, among=False), None)
                for fit, group, var in rows
            ]
        return [
            (
                *(fit, group, EventKey("x", x_var, x), EventKey("y", y_var, y)),
                _names(plan.covariates, {x_var % NULL_VAR, y_var % NULL_VAR}, among=True),
                safe_z,
            )
            for fit, group, x_var, x, y_var, y, safe_z in rows
        ]


def _covariate_of(event: EventKey, plan: Plan) -> str | None:
    """Where x is itself a covariate of the other fits, they can then share one model of y."""
    if event.side != "x" or not plan.is_tabular or plan.versus is not None:
        return None
    for x, other in product(plan.x.variables, plan.covariates):
        is_one = other.is_binary and other.column.kind is Kind.INTEGER and event.text == "1"
        if x.var == other.var == event.var and (is_one or (x.is_condition and other.is_condition)):
            return other.name
    return None


def _names(variables: Sequence[Variable], vars_: set[int], *, among: bool) -> frozenset[str]:
    return frozenset(v.name for v in variables if (v.var in vars_) == among)


def _row(number: int, estimate: Estimate, plan: Plan, level: float, safe_z: float | None) -> str:
    sums = dict.fromkeys(MODEL_SUMS, 0.0) | {"used_with_x": estimate.n_used}
    if estimate.sums:
        sums |= _as_pooled(estimate, level, safe_z)
    labels = ", ".join(map(str, estimate.determined_by))
    notes = (
        literal(plan.dialect, note) if note else "CAST(NULL AS STRING)"
        for note in (estimate.reason or "", labels)
    )
    return f"({commas(str(number), (double(sums[name]) for name in MODEL_SUMS), notes)})"


def _as_pooled(estimate: Estimate, level: float, safe_z: float | None) -> dict[str, float]:
    """The model's errors, as the sums from which the pooled formulas would get them."""
    assert estimate.sums
    sums, widening = asdict(estimate.sums), 1.0
    if estimate.degrees is not None and safe_z is not None:
        shrinking = _t_over_z(safe_z, estimate.degrees) ** 2
        sums |= {name: sums[name] / shrinking for name in _SCREENED}
        if estimate.degrees < MANY_CLUSTERS:
            widening = _t_over_z(NormalDist().inv_cdf((1 + level) / 2), estimate.degrees)
    error = widening * (sums["rr_adj_error"] or 0)
    return sums | {
        "usable_strata": 1,
        "risk_spread": error**2 * sums["risk_with"] * sums["risk_without"],
        "sato_level": (widening * sums["risk_diff_adj_error"] * sums["arm_weight"]) ** 2,
    }


def _t_over_z(z: float, degrees: float) -> float:
    from scipy.special import ndtr, stdtrit

    return float(-stdtrit(degrees, ndtr(-z)) / z)
