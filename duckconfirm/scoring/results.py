"""Which kind of result a plan has."""

from duckconfirm.planner.plan import Plan, Question
from duckconfirm.planner.population import Moments, PersonTime
from duckconfirm.planner.rules import EveryPairPlan
from duckconfirm.scoring.confirm import Confirm
from duckconfirm.scoring.confounders import Confounders
from duckconfirm.scoring.dependence import Dependence
from duckconfirm.scoring.every_pair import EveryPair
from duckconfirm.scoring.in_time import ConfirmInTime
from duckconfirm.scoring.rates import Rates
from duckconfirm.scoring.result import Result
from duckconfirm.scoring.rules import Rules

_BY_QUESTION: dict[Question, type[Result]] = {
    Question.PAIRS: Confirm,
    Question.RULES: Rules,
    Question.CANDIDATES: Confounders,
    Question.COLUMNS: Dependence,
}
_BY_POPULATION: dict[type, type[Result]] = {Moments: ConfirmInTime, PersonTime: Rates}


def result_of(plan: Plan) -> type[Result]:
    if isinstance(plan, EveryPairPlan):
        return EveryPair
    return _BY_POPULATION.get(type(plan.population), _BY_QUESTION[plan.question])
