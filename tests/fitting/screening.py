"""How a model's sums are screened, in SciPy."""

import numpy as np
from scipy.special import stdtr

from duckconfirm.measures.significance import shifted_poisson_tail


def screening_p(found):
    """The tail that stratified_p takes, and with clusters no less than Student's."""
    sums = found.sums
    if sums is None:
        return 1.0
    excess = sums.risk_with - sums.risk_without
    room = sums.room_above if excess > 0 else sums.room_below
    p = float(shifted_poisson_tail(sums.cmh_variance + abs(excess), sums.cmh_variance, room))
    if found.degrees is None:
        return p
    return max(p, 2 * stdtr(found.degrees, -abs(excess) / np.sqrt(sums.cmh_variance)))
