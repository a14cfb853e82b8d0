"""The words in which every strategy refuses a result of too many pairs."""

ALL_AGAINST_ALL = ", since `min_count := 0` lists every event against every other"


def too_many_pairs(pairs: str, cause: str, most: int) -> str:
    return (
        f"The result would have at least {pairs} pairs{cause}, but the limit is {most:,}. "
        "Raise `min_count`, or leave outsized units out in WHERE."
    )
