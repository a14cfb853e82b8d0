"""Every design, by topic. To add one, append it to the DESIGNS of its module."""

from tests.simulation import (
    activity,
    models,
    order_in_time,
    real_data,
    rules,
    screening,
    strata,
    verdicts,
)

TOPICS = {
    "Screening": screening.DESIGNS,
    "Equal activity": activity.DESIGNS,
    "Order in time": order_in_time.DESIGNS,
    "Verdicts": verdicts.DESIGNS,
    "Rules": rules.DESIGNS,
    "Strata": strata.DESIGNS,
    "Models, clusters and rates": models.DESIGNS,
    "Real data": real_data.DESIGNS,
}
