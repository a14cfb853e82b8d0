"""Numbers and labels as sentences, charts and brief tables spell them."""

import math
from collections.abc import Sequence

from duckconfirm.display.finding import Arm, Event, Ratio
from duckconfirm.display.printable import printable, width


def number(value: float, digits: int = 3) -> str:
    """That many significant digits, and more where rounding would make a ratio look like 1.

    >>> [number(value) for value in (1.3251, 0.04, 1234.5, 1.0004, 0, math.inf)]
    ['1.33', '0.0400', '1,234', '1.0004', '0', '∞']
    """
    if value in (0, math.inf):
        return "∞" if value else "0"
    if value >= 99.95:
        return f"{value:,.0f}"
    spellings = (f"{value:#.{more}g}".rstrip(".") for more in range(digits, 18))
    return next(text for text in spellings if float(text) != 1 or value == 1)


def percentage(part: float, whole: float, digits: int = 3) -> str:
    """Never 0% or 100% unless it is exactly that.

    >>> percentage(102, 428), percentage(9_999, 10_000), percentage(0, 5), percentage(5, 5)
    ('23.8%', 'over 99.9%', '0%', '100%')
    """
    if 0.999 < part / whole < 1:
        return "over 99.9%"
    return f"{number(100 * part / whole, digits)}%"


def amount(value: float) -> str:
    """A count, or a sum of weights or of time.

    >>> amount(1201), amount(2.5)
    ('1,201', '2.50')
    """
    return f"{value:,.0f}" if value == round(value) else number(value)


def share(arm: Arm, time_unit: int | None = None) -> str:
    """
    >>> share(Arm(102, 428)), share(Arm(630, 142_247), 10_000)
    ('23.8% (102 of 428)', '44.3 (630 in 142,247)')
    """
    if arm.rate is None:
        return "none"
    if time_unit:
        return f"{number(arm.rate * time_unit)} ({amount(arm.events)} in {amount(arm.size)})"
    return f"{percentage(*arm)} ({amount(arm.events)} of {amount(arm.size)})"


def per_time(time_unit: int) -> str:
    return "per unit of time" if time_unit == 1 else f"per {time_unit:,} units of time"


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


def quoted(event: Event | None, otherwise: str) -> str:
    return otherwise if event is None else f'"{event.label}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: Sequence[str], most: int = 4) -> str:
    """
    >>> listed("a"), listed("abc"), listed("abcdef")
    ('a', 'a, b and c', 'a, b, c and 3 more')
    """
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))


def rows_shown(shown: int, total: int) -> str:
    return (
        f"The first {shown:,} of {total:,} rows." if shown < total else f"{counted(total, 'row')}."
    )


def shortened(label: str, most: int) -> str:
    """On one line, and cut in the middle, as long labels tend to differ at their ends.

    >>> shortened("department of medicine, ward 12", 20)
    'department…, ward 12'
    """
    label = printable(label)
    if width(label) <= most:
        return label
    cuts = (
        f"{label[: kept - kept // 2]}…{label[len(label) - kept // 2 :]}"
        for kept in range(min(most, len(label)) - 1, -1, -1)
    )
    return next(cut for cut in cuts if width(cut) <= most)
