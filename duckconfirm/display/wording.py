"""Numbers and labels as sentences and charts spell them."""

import math

from duckconfirm.display.findings import Ratio
from duckconfirm.display.printable import printable


def number(value: float) -> str:
    """Three significant digits, and more where rounding would make a ratio look like 1.

    >>> [number(value) for value in (1.3251, 0.04, 1234.5, 1.0004, 0, math.inf)]
    ['1.33', '0.0400', '1,234', '1.0004', '0', '∞']
    """
    if value in (0, math.inf):
        return "∞" if value else "0"
    if value >= 99.95:
        return f"{value:,.0f}"
    spellings = (f"{value:#.{digits}g}" for digits in range(3, 18))
    return next(text for text in spellings if float(text) != 1 or value == 1)


def percentage(part: float, whole: float) -> str:
    """Never 0% or 100% unless it is exactly that.

    >>> percentage(102, 428), percentage(9_999, 10_000), percentage(0, 5), percentage(5, 5)
    ('23.8%', 'over 99.9%', '0%', '100%')
    """
    if 0.999 < part / whole < 1:
        return "over 99.9%"
    return f"{number(100 * part / whole)}%"


def interval(ratio: Ratio) -> str | None:
    if ratio.lower is None or ratio.upper is None:
        return None
    return f"{number(ratio.lower)} to {number(ratio.upper)}"


def estimate(ratio: Ratio) -> str:
    """
    >>> estimate(Ratio(math.inf, 2.5, math.inf)), estimate(Ratio(None, None, None))
    ('∞ (2.50 to ∞)', 'undefined')
    """
    if ratio.value is None:
        return "undefined"
    limits = interval(ratio)
    return number(ratio.value) + (f" ({limits})" if limits else "")


def rows_shown(shown: int, total: int) -> str:
    if shown < total:
        return f"The first {shown:,} of {total:,} rows."
    return "1 row." if total == 1 else f"{total:,} rows."


def shortened(label: str, most: int) -> str:
    """On one line, and cut in the middle, as long labels tend to differ at their ends.

    >>> shortened("department of medicine, ward 12", 20)
    'department…, ward 12'
    """
    label, half = printable(label), most // 2
    return label if len(label) <= most else f"{label[:half]}…{label[half + 1 - most :]}"
