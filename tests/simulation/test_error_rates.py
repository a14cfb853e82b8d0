"""Every design, with few runs. `make simulate` has enough of them to measure the rates."""

import pytest

from tests.simulation.design import holds
from tests.simulation.suite import TOPICS

DESIGNS = [design for designs in TOPICS.values() for design in designs if design.runs.quick]


@pytest.mark.parametrize("design", DESIGNS, ids=lambda design: design.name)
def test_rates_are_as_stated(design):
    runs = design.runs.quick
    wrong = {
        rate.name: (measured, rate.allowed(runs))
        for rate, measured in design.measure(runs).items()
        if not holds(rate, measured, runs)
    }
    assert not wrong


def test_every_check_has_enough_runs_to_fail():
    for design in DESIGNS:
        for rate in design.rates:
            assert rate.allowed(design.runs.quick) != (0, 1), (design.name, rate.name)
