"""Charts of a result. Altair loads only when one is drawn."""

from duckconfirm.display.charts.choice import plot

__all__ = ["plot"]
