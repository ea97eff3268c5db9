"""The M3Rec models of a run: warm starts from the parent run, and backtest metrics."""

import shutil
from dataclasses import replace

import pyarrow as pa
import pytest

from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.models.m3rec import load_m3rec_model
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.steps import train_m3rec
from m3rec_schemas.tables.intermediate import TARGETS
from m3rec_schemas.tables.recommendations import METRICS


@pytest.fixture
def child_run(finished_run, tmp_path):
    """A run with the tables of `finished_run` but reversed item ids, and a copy as its parent."""
    game = finished_run.game.model_copy(update={"warehouse": str(tmp_path)})
    parent = RunContext(game, finished_run.run_date, "parent")
    context = RunContext(game, finished_run.run_date, "child", parent)
    shutil.copytree(finished_run.directory, parent.directory)
    shutil.copytree(finished_run.directory / "tables", context.directory / "tables")
    targets = context.read_table(TARGETS).to_pandas()
    is_item = targets.target_type == "item"
    targets.loc[is_item, "target_id"] = targets.target_id[is_item].to_numpy()[::-1]
    shutil.rmtree(context.get_table_directory(TARGETS))
    context.write_table(TARGETS, pa.Table.from_pandas(targets))
    return context


def save_cutoff_days(context, plan, cutoff_days):
    """Save `plan` with other `cutoff_days` as the plan of the run `context`."""
    plan.model_copy(update={"cutoff_days": cutoff_days}).save_to_run(context)


def load_embeddings_by_item_id(context, cutoff_day):
    model = load_m3rec_model(context, cutoff_day)
    item_ids = load_vocabularies(context)["item"].ids.take(model.embedding_indexes["item"].targets)
    embeddings = model.network.get_table("item").weight[1:]
    return dict(zip(item_ids.to_pylist(), embeddings.tolist(), strict=True))


def test_train_m3rec_warm_starts_by_id_from_no_later_cutoff_day(child_run):
    plan = RunPlan.load_from_run(child_run.parent)
    *_, early_day, middle_day, last_day = plan.cutoff_days
    save_cutoff_days(child_run.parent, plan, [early_day, last_day])
    save_cutoff_days(child_run, plan, [middle_day, last_day])

    train_m3rec.run(replace(child_run, retrain=False))

    for cutoff_day, source_day in ((middle_day, early_day), (last_day, last_day)):
        actual = load_embeddings_by_item_id(child_run, cutoff_day)
        expected = load_embeddings_by_item_id(child_run.parent, source_day)
        shared_ids = actual.keys() & expected.keys()
        assert len(shared_ids) > 50
        assert all(actual[item_id] == expected[item_id] for item_id in shared_ids)
        assert load_m3rec_model(child_run, cutoff_day).trained_through_day == source_day


def test_train_m3rec_trains_from_scratch_before_first_parent_cutoff_day(child_run):
    plan = RunPlan.load_from_run(child_run.parent)
    early_day = plan.cutoff_days[0] - 1
    last_day = plan.cutoff_days[-1]
    save_cutoff_days(child_run, plan, [early_day, last_day])
    save_cutoff_days(child_run.parent, plan, plan.cutoff_days[:-1])
    one_step_config = child_run.game.m3rec.model_copy(update={"steps": 1})
    game = child_run.game.model_copy(update={"m3rec": one_step_config})

    train_m3rec.run(replace(child_run, game=game))

    assert set(load_m3rec_model(child_run, early_day).step_counts) == {1}
    warm_started_model = load_m3rec_model(child_run, last_day)
    parent_model = load_m3rec_model(child_run.parent, child_run.run_day)
    assert warm_started_model.trained_through_day == last_day
    assert warm_started_model.step_counts == parent_model.step_counts


def test_metrics_cover_m3rec_for_every_task_and_groups(finished_run):
    metrics = finished_run.read_table(METRICS).to_pandas()
    m3rec_metrics = metrics.query("model == 'm3rec' and segment == 'all'")
    actual = set(m3rec_metrics[["level", "task", "metric", "k"]].itertuples(index=False, name=None))

    levels_and_tasks = [("player", task) for task in finished_run.game.tasks]
    levels_and_tasks.append(("group", "download"))
    expected = {
        (level, task, metric, k)
        for level, task in levels_and_tasks
        for metric in ("hr", "mrr", "ndcg")
        for k in (1, 2, 5, 10)
    }
    assert expected <= actual
