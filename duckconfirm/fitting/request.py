"""What a query asks of the model, and what it gets back."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class Role(Enum):
    NUMBER = auto()  # a spline
    WHOLE = auto()  # a whole number that repeats: a spline if one fits, and otherwise a label
    LABEL = auto()


@dataclass(frozen=True)
class Covariate:
    """NULL is a level of its own, as are NaN and each infinity."""

    column: str
    role: Role
    label: str = ""  # as the user wrote it, for messages

    def __str__(self) -> str:
        return self.label or self.column


@dataclass(frozen=True)
class Event:
    """One value of a column, against the rest or against a reference. NULL is neither."""

    column: str
    value: object = True
    reference: object = None


@dataclass(frozen=True)
class Fit:
    x: Event
    y: Event
    left_out: frozenset[str] = frozenset()  # columns of the covariates not to adjust for


@dataclass(frozen=True)
class Request:
    covariates: tuple[Covariate, ...]
    fits: tuple[Fit, ...]
    weight: str | None = None  # how many each row stands for
    cluster: str | None = None


class Reason(StrEnum):
    """Why there is no estimate, or why it is doubtful."""

    # No estimate.
    NO_COMPARISON = auto()  # an arm is empty, or nobody comparable has y
    NO_OVERLAP = auto()  # the covariates determine x
    TOO_FEW_EXPOSED = auto()  # an arm has fewer rows than the model has parameters
    TOO_FEW_CLUSTERS = auto()
    UNSTABLE_MODEL = auto()  # it did not converge, or predicts a negative risk
    # An estimate, to be flagged.
    POOR_OVERLAP = auto()
    FEW_PER_PARAMETER = auto()  # too few in an arm, or with or without y


@dataclass(frozen=True)
class Pooled:
    """The model's counterparts of the Mantel-Haenszel sums, under the same names.

    All but `pooled_expected` and the two errors are divided by the design effect of clusters.
    """

    risk_with: float
    risk_without: float
    risk_if_equal: float
    arm_weight: float
    cmh_variance: float
    room_above: float
    room_below: float
    pooled_expected: float
    rr_adj_error: float | None  # None if the ratio is 0 or infinite
    risk_diff_adj_error: float


@dataclass(frozen=True)
class Estimate:
    n_used: int
    reason: Reason | None = None
    overlap: float | None = None
    determined_by: tuple[Covariate, ...] = ()  # where overlap is poor; the strongest first
    sums: Pooled | None = None  # None if there is no estimate
    degrees: float | None = None  # of Student's t, if clusters were given

    @property
    def rr_adj(self) -> float | None:
        if self.sums is None:
            return None
        without = self.sums.risk_without
        return self.sums.risk_with / without if without else float("inf")

    @property
    def log_variance(self) -> float | None:
        error = self.sums.rr_adj_error if self.sums else None
        return None if error is None else error**2
