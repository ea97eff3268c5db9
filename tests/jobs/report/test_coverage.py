import pytest

from m3rec_jobs.report.accuracy import build_accuracy_section
from m3rec_jobs.report.coverage import build_coverage_section
from m3rec_schemas.tables.recommendations import METRICS
from tests.support.published_game import TASK
from tests.support.report_sections import build_section_charts


@pytest.mark.parametrize("top_k", [5, 20])
def test_coverage_and_accuracy_are_shown_for_any_top_k(unpublished_game, top_k):
    unpublished_game.config = unpublished_game.config.model_copy(update={"top_k": top_k})
    context = unpublished_game.create_run(1, {"p": "a"})
    (metric_row,) = context.read_table(METRICS).to_pylist()
    ndcg_row = metric_row | {"k": min(top_k, 10)}
    coverage_row = metric_row | {"metric": "coverage", "k": top_k}
    context.write_table(METRICS, [ndcg_row, coverage_row], "shard=0")

    accuracy_chart = build_section_charts(build_accuracy_section, context)[TASK]
    coverage_chart = build_section_charts(build_coverage_section, context)["Coverage"]

    assert [bar.value for bar in accuracy_chart.rows] == [0.5]
    assert [bar.value for bar in coverage_chart.rows] == [0.5]


def test_turnover_is_the_share_of_new_entries(published_game):
    charts = build_section_charts(build_coverage_section, published_game.last_published_run)
    (bar,) = charts["Turnover"].rows
    assert bar.value == pytest.approx(1 / 5)
