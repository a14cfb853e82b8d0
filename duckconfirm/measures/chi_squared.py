"""The upper tail of the chi-squared distribution in plain SQL, so that a view can hold it."""

from duckconfirm.measures.record import Term

_POINTS, _STEP = 200, 0.04


def chi_squared_tail(name: str, statistic: str, freedom: str) -> tuple[Term, ...]:
    """Terms that end in `name`, right to about nine digits.

    The square root u of the statistic has the density u^(k - 1) exp(-u^2 / 2), a smooth bump near
    sqrt(k). Its tail is integrated by the double exponential rule of Takahasi and Mori (1974).
    """
    half, shifted, start, scale = (
        f"{name}_{part}" for part in ("half", "shifted", "start", "scale")
    )
    t = f"(item * {_STEP} - 4)"
    step = f"exp({t} - exp(-{t}))"
    u = f"({start} + {scale} * {step})"
    rising = " * ".join(f"({half} + {k})" for k in range(8))
    return (
        Term(half, f"{freedom} / 2"),
        # Stirling's series for ln Gamma, which needs its argument shifted up.
        Term(shifted, f"{half} + 8"),
        Term(
            f"{name}_ln_area",
            f"({shifted} - 0.5) * ln({shifted}) - {shifted} + 0.9189385332046727 "
            f"+ 1 / (12 * {shifted}) - 1 / (360 * power({shifted}, 3)) "
            f"+ 1 / (1260 * power({shifted}, 5)) - ln({rising}) + ({half} - 1) * ln(2)",
        ),
        Term(start, f"greatest(sqrt({statistic}), sqrt({freedom}) - 6)"),
        Term(scale, f"1 / greatest(1, {start} - sqrt({freedom}))"),
        Term(
            name,
            f"least(1, {_STEP} * {scale} * sum_over(one_to({_POINTS}), {step} * (1 + exp(-{t})) "
            f"* exp(({freedom} - 1) * ln({u}) - power({u}, 2) / 2 - {name}_ln_area)))",
            meaning=f"the chi-squared tail at {statistic}, with {freedom} degrees of freedom",
        ),
    )
