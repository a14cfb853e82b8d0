"""Order in time: what one unit adds to a pair's table.

The clustered interval needs the sum over units of each product of two of these counts.
"""

from typing import Any, NamedTuple


class UnitMoments(NamedTuple):
    """Of one unit and one pair, counting only moments whose whole window lies within the log.

    The fields are numbers, arrays or SQL symbols.
    """

    hits: Any = 0  # moments of x that y follows
    own: Any = 0  # moments of x
    follows: Any = 0  # moments not of y that y follows
    others: Any = 0  # moments not of y
    x_follows: Any = 0  # those of `follows` that are moments of x
    x_others: Any = 0  # those of `others` that are moments of x

    @property
    def counts(self) -> dict[str, Any]:
        """The baseline is the moments that are neither x nor y."""
        return {
            "n11": self.hits,
            "x1": self.own,
            "n01": self.follows - self.x_follows,
            "x0": self.others - self.x_others,
        }


def cells_from_arms(n11: Any, x1: Any, n01: Any, x0: Any) -> tuple[Any, Any, Any, Any]:
    return n11, x1 - n11, n01, x0 - n01
