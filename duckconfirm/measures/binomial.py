"""Exact binomial and Poisson limits in closed form, so that a view can compute them.

Each is a cube-root approximation. Where it errs, far in the tail, the interval is too wide.
"""

from duckconfirm.measures.record import Term


def odds_floor(name: str, hits: str, misses: str, z: str) -> tuple[Term, ...]:
    """Clopper and Pearson's lower limit for the odds `hits / misses`, by Paulson (1942)."""
    s, r, root = f"{name}_s", f"{name}_r", f"{name}_root"
    spread = f"(1 - {s}) * (1 - {s}) * {r} + (1 - {r}) * (1 - {r}) * {s} - {z} * {z} * {r} * {s}"
    return (
        Term(s, f"1 / (9 * {hits})"),
        Term(r, f"1 / (9 * {misses} + 9)"),
        Term(
            root,
            f"greatest(0, (1 - {s}) * (1 - {s}) - {z} * {z} * {s}) "
            f"/ ((1 - {s}) * (1 - {r}) + {z} * sqrt(greatest(0, {spread})))",
        ),
        Term(
            name,
            f"CASE WHEN {hits} >= 1 THEN {root} * {root} * {root} * {hits} / ({misses} + 1) "
            "ELSE 0 END",
            meaning=f"Clopper and Pearson's lower limit for the odds `{hits} / {misses}`, "
            "by Paulson's approximation",
        ),
    )


def poisson_floor(count: str, z: str) -> str:
    """Byar's lower limit for the mean of a Poisson count."""
    return f"{count} * power(greatest(0, 1 - 1 / (9 * {count}) - {z} / (3 * sqrt({count}))), 3)"


def poisson_ceiling(count: str, z: str) -> str:
    """Byar's upper limit for the mean of a Poisson count."""
    more = f"({count} + 1)"
    return f"{more} * power(1 - 1 / (9 * {more}) + {z} / (3 * sqrt({more})), 3)"
