"""From fitted models to estimates: the ratio, its variance, and any reason to doubt it."""

from collections.abc import Sequence
from dataclasses import replace
from math import sqrt

import numpy as np

from duckconfirm.fitting.logistic import Solver
from duckconfirm.fitting.passes import Fitted, Solved, contributions, ratio_sums, variance_sums
from duckconfirm.fitting.request import Covariate, Estimate, Pooled, Reason
from duckconfirm.fitting.rows import Array, Rows, Sums

POOR_OVERLAP, NO_OVERLAP = 0.1, 0.01
FEWEST_PER_PARAMETER = 3


def estimates(
    rows: Rows, fitted: Fitted, solvers: Sequence[Solver], cells: Array, cluster: str | None
) -> list[Estimate]:
    """`solvers` are those of x."""
    sums = rows.summed(ratio_sums, fitted)
    sums["risk_without"] = sums["risk_observed_without"] + sums["risk_corrected"]
    # With no y to compare with, the correction is only rounding.
    sums["risk_without"][sums["risk_observed_without"] == 0] = 0
    higher, lower = sums["risk_with"], sums["risk_without"]
    gap, both = (
        np.array([s.information.solve(row) for s, row in zip(solvers, sums[name], strict=True)])
        for name in ("gap", "both")
    )
    shrink = np.divide(lower, higher, out=np.ones(len(cells)), where=higher > 0) - 1
    arms = sums["arm_weight"]
    risk_diff = np.divide(higher - lower, arms, out=np.zeros(len(cells)), where=arms > 0)
    squares = rows.summed(variance_sums, Solved(fitted, shrink, risk_diff, gap, both, cluster))
    for name, values in (("by_level", squares.get("by_level")), ("by_cluster", _merged(squares))):
        if values is not None:
            sums[name] = values.reshape(-1, len(cells), values.shape[1]).swapaxes(0, 1)
    sums |= {"by_row": squares["by_row"].T, "cmh_variance": squares["cmh_variance"]}
    found = [
        _estimate({name: values[place] for name, values in sums.items()}, solver, cells[place])
        for place, solver in enumerate(solvers)
    ]
    lacks_overlap = [each.reason in (Reason.POOR_OVERLAP, Reason.NO_OVERLAP) for each in found]
    if any(lacks_overlap):
        moments = rows.summed(contributions, fitted)
        for place in np.flatnonzero(lacks_overlap).tolist():
            found[place] = replace(found[place], determined_by=_strongest(moments, place))
    return found


def _merged(squares: Sums) -> Array | None:
    return squares["by_cluster"].merged()[1] if "by_cluster" in squares else None


def _estimate(sums: Sums, solver: Solver, cells: Array) -> Estimate:
    n11, n10, n01, n00 = cells
    overlap = float(sums["spread"] * cells.sum() / ((n11 + n10) * (n01 + n00)))
    estimate = Estimate(round(sums["n_used"]), overlap=overlap)
    fewest = min(n11 + n10, n01 + n00, n11 + n01, n10 + n00) / len(solver.used)
    is_unstable = not solver.is_done or sums["risk_without"] < 0
    # Any handful of rows can be told from the rest, given as many parameters.
    if (is_unstable or overlap < NO_OVERLAP) and min(n11 + n10, n01 + n00) < len(solver.used):
        return replace(estimate, reason=Reason.TOO_FEW_EXPOSED)
    if overlap < NO_OVERLAP:
        return replace(estimate, reason=Reason.NO_OVERLAP)
    if is_unstable:
        return replace(estimate, reason=Reason.UNSTABLE_MODEL)
    if sums["risk_with"] + sums["risk_without"] == 0:
        return replace(estimate, reason=Reason.NO_COMPARISON)
    if "by_cluster" in sums:
        # Kish's effective number of clusters in the smaller arm, less one.
        degrees = min(arm.sum() ** 2 / (arm @ arm) for arm in sums["by_cluster"][2:]) - 1
        if degrees < 0.5:
            return replace(estimate, reason=Reason.TOO_FEW_CLUSTERS)
        estimate = replace(estimate, degrees=float(degrees))
    if overlap < POOR_OVERLAP:
        estimate = replace(estimate, reason=Reason.POOR_OVERLAP)
    elif fewest < FEWEST_PER_PARAMETER:
        estimate = replace(estimate, reason=Reason.FEW_PER_PARAMETER)
    return replace(estimate, sums=_pooled(sums, solver, cells))


def _pooled(sums: Sums, solver: Solver, cells: Array) -> Pooled:
    n11, n10, n01, n00 = cells
    n, columns, absorbs = sums["n_used"], len(solver.used), solver.model.absorbs
    parameters = columns + (np.count_nonzero(sums["level_sizes"]) - 1 if absorbs else 0)
    # Residuals are smaller than errors: by half in matched pairs.
    unshrink = n / max(n - parameters, n / 4)
    independent = variances = sums["by_row"] * unshrink
    if absorbs:
        # One huge level would leave the clustered variance near 0, so it is never the lesser.
        independent = variances = np.maximum(variances, _clustered(sums["by_level"], n, columns))
    if "by_cluster" in sums:
        variances = _clustered(sums["by_cluster"][:2], n, columns)
        if absorbs and sums["by_cluster"].shape[1] > sums["by_level"].shape[1]:
            variances = np.maximum(variances, independent)
    design_effect = np.max(variances / independent.clip(1e-300), initial=1)
    higher, lower = sums["risk_with"], sums["risk_without"]
    counts = {
        **{name: sums[name] for name in ("risk_with", "risk_without", "risk_if_equal")},
        "arm_weight": sums["arm_weight"],
        "cmh_variance": sums["cmh_variance"] * unshrink,
        "room_above": min(n10, n01),
        "room_below": min(n11, n00),
    }
    # A small arm in which all fare alike has no residuals. Allow for two who would not have.
    unseen = 2 / (n11 + n10) ** 2 + 2 / (n01 + n00) ** 2
    return Pooled(
        **{name: float(count / design_effect) for name, count in counts.items()},
        pooled_expected=float(max(0, n11 - (higher - lower))),
        rr_adj_error=sqrt(variances[0] / lower**2 + unseen) if higher * lower > 0 else None,
        risk_diff_adj_error=sqrt(variances[1] / sums["arm_weight"] ** 2 + unseen),
    )


def _clustered(totals: Array, n: float, columns: int) -> Array:
    """With the usual correction for few clusters (Cameron and Miller 2015)."""
    clusters = max(2, int(totals.any(axis=0).sum()))
    correction = clusters / (clusters - 1) * (n - 1) / max(n - columns, n / 4)
    return np.asarray(correction * np.vecdot(totals, totals))


def _strongest(moments: Sums, place: int) -> tuple[Covariate, ...]:
    """Those whose part in the log odds of x varies at least a fifth as widely as any."""
    variances = {}
    for covariate, values in moments.items():
        count, first, second = values[:, place]
        variances[covariate] = second / count - (first / count) ** 2
    least = max(variances.values(), default=0) / 25
    return tuple(
        sorted((c for c, v in variances.items() if v > least), key=lambda c: -variances[c])
    )
