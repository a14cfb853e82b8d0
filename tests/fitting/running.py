"""Short ways to ask for one fit."""

import numpy as np

from duckconfirm.fitting.request import Covariate, Event, Fit, Request, Role
from duckconfirm.fitting.risk_ratio import adjusted_risk_ratios
from duckconfirm.fitting.rows import LocalRows

Z = 1.959963984540054
X_AND_Y = Fit(Event("x"), Event("y"))


def covariates(numbers=(), wholes=(), labels=()):
    roles = {Role.NUMBER: numbers, Role.WHOLE: wholes, Role.LABEL: labels}
    return tuple(Covariate(name, role) for role, names in roles.items() for name in names)


def estimate(table, numbers=(), wholes=(), labels=(), fit=X_AND_Y, **options):
    request = Request(covariates(numbers, wholes, labels), (fit,), **options)
    return adjusted_risk_ratios(LocalRows(table.to_batches), request)[0]


def limits(found):
    return found.rr_adj * np.exp(np.array([-Z, Z]) * np.sqrt(found.log_variance))
