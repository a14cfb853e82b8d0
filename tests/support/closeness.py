from pytest import approx


def close(expected, rel=1e-9):
    """Like `approx`, but nested, and exact for all that is not a float."""
    if isinstance(expected, dict):
        return {key: close(value, rel) for key, value in expected.items()}
    if isinstance(expected, list | tuple):
        return type(expected)(close(value, rel) for value in expected)
    return approx(expected, rel=rel, abs=1e-14) if isinstance(expected, float) else expected
