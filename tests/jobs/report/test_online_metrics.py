import math

import pytest

from m3rec_jobs.report.online_metrics import build_online_accuracy_section
from tests.support.published_game import TASK
from tests.support.report_sections import build_section_charts


def test_online_accuracy_evaluates_lists_on_their_serving_date(published_game):
    context = published_game.last_published_run

    charts = build_section_charts(build_online_accuracy_section, context)

    player_list_point, default_list_point = charts[TASK].rows
    assert player_list_point.x == context.run_date
    # Player 007 bought the item at rank 1. Player 7 bought the item at rank 2, and repeated an
    # earlier purchase, which is not a label in a task without repeats.
    assert player_list_point.y == pytest.approx((1 + 1 / math.log2(3)) / 2)
    assert default_list_point.y == 0.5
