"""A pytest plugin with runs that several test modules share. Tests must not change them."""

import pytest

from tests.support.purchase_data import build_purchase_log
from tests.support.purchase_runs import FIRST_DAY, LEVEL_LOG, run_through_training


@pytest.fixture(scope="session")
def level_run(tmp_path_factory, spark):
    """The context of a run on `LEVEL_LOG`."""
    return run_through_training(tmp_path_factory.mktemp("levels"), LEVEL_LOG)


@pytest.fixture(scope="session")
def single_day_run(tmp_path_factory, spark):
    """The context of a run on one day with a purchase, a refund and 50 other event names.

    The game also has a task `gift`, without events.
    """
    log = build_purchase_log([(0, 0, 1), (1, 0, 2), *[(2, 0, -1)] * 50])
    log.loc[1, "quantity"] = -1
    log.loc[2:, "event"] = [f"step {step}" for step in range(50)]
    item_task = {"predicts": "item", "repeats": True}
    tasks = {"buy": item_task | {"events": ["purchase"]}, "gift": item_task | {"events": ["gift"]}}
    return run_through_training(tmp_path_factory.mktemp("single_day"), log, FIRST_DAY, tasks=tasks)
