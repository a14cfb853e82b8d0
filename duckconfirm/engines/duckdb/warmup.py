"""What it costs to start the kernel, which must be loaded once in each process."""

# In the units of `Cost`.
TO_LOAD, _TO_START = 20_000_000, 400_000
_SMALL = 4_000_000  # such a query never loads the kernel
_MOST_BYTES_FOR_A_STEP = 100  # in SQL


class Warmup:
    """Middling queries load the kernel once they have, together, cost as much as loading it."""

    def __init__(self) -> None:
        self.is_loaded = False
        self._spent = 0.0

    def cost(self, memory: int) -> float:
        """What ran before sways the choice only for a query that SQL can count in memory.

        So it can change how long a query takes, but never whether it succeeds.
        """
        if self.is_loaded:
            return _TO_START
        still_to_pay = max(_SMALL, TO_LOAD - self._spent)
        return max(_TO_START, min(still_to_pay, memory / _MOST_BYTES_FOR_A_STEP))

    def spend(self, steps: float) -> None:
        """Note a query that SQL has counted."""
        self._spent += steps * (steps > _SMALL)


WARMUP = Warmup()
