"""The report's Online accuracy section: published lists compared with the next day's actions."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Ints
from m3rec_core.data.baskets import Baskets
from m3rec_core.data.vocabulary import Vocabulary
from m3rec_core.evaluation.labels import NextDayLabels
from m3rec_core.evaluation.metrics import Hits, estimate_mean
from m3rec_core.players import Players
from m3rec_jobs.datasets.shards import ShardReader, read_player_ids
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.report.charts import Lines, Point
from m3rec_jobs.report.layout import Panel, Section
from m3rec_jobs.report.sources import MAX_NDCG_K, Sources
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.days import to_day

MAX_EVALUATED_RUN_COUNT = 7
MAX_SAMPLED_SHARD_COUNT = 2
"""Shards are random and of bounded size, so they are an unbiased sample, or all of a small game."""

_DEFAULT_LIST_INDEX = -1

_LIST_ENTRIES_SQL = f"""
SELECT task, list_index, rank, target_id FROM (
    SELECT run_date, task, list_index, rank, target_id
    FROM player_recommendations JOIN sampled_players USING (player_id)
    UNION ALL
    SELECT run_date, task, {_DEFAULT_LIST_INDEX}, rank, target_id FROM default_recommendations
) WHERE run_date = $run_date AND rank <= $k
"""


def build_online_accuracy_section(sources: Sources) -> Section | None:
    """Return the NDCG of earlier runs' lists on the days on which they were served.

    Returns None unless the run in `sources` is published and an earlier run is live.
    """
    context = sources.context
    earlier_dates = [run.run_date for run in sources.live_runs if run.run_date < context.run_date]
    if sources.published_run is None or not earlier_dates:
        return None

    points_by_task = _evaluate_runs(sources, earlier_dates[-MAX_EVALUATED_RUN_COUNT:])
    panels = [Panel(task, Lines(points_by_task[task])) for task in context.game.tasks]
    description = (
        f"NDCG@{sources.ndcg_k} of the lists published for each day, against the actions of known "
        "players on that day. The default list is the same for all players, so the difference is "
        "the gain from personalization."
    )
    return Section("Online accuracy", description, panels)


def _evaluate_runs(sources: Sources, run_dates: list[date]) -> defaultdict[str, list[Point]]:
    """Return each task's NDCG points for the lists that the runs of `run_dates` published."""
    players, player_ids = _load_player_sample(sources.context)
    vocabularies = load_vocabularies(sources.context)
    labels_by_task = {
        task_name: NextDayLabels(
            Baskets.from_days(players.tasks[task_name], task.repeats),
            players.first_day,
            window_days=1,
        )
        for task_name, task in sources.context.game.tasks.items()
    }
    points_by_task: defaultdict[str, list[Point]] = defaultdict(list)
    for run_date in run_dates:
        entries = _fetch_list_entries(sources, run_date, player_ids)
        serving_date = run_date + timedelta(days=1)
        for task_name, task in sources.context.game.tasks.items():
            vocabulary = vocabularies[task.predicts]
            labels = labels_by_task[task_name]
            label_matrix = labels.select_actions(to_day(run_date)).to_csr(len(vocabulary))
            if label_matrix.nnz == 0:
                continue
            task_entries = entries.filter(pc.field("task") == task_name)
            lists = _build_list_matrix(task_entries, len(player_ids), vocabulary)
            points_by_task[task_name] += _iter_ndcg_points(
                lists, label_matrix, serving_date, sources.ndcg_k
            )
    return points_by_task


def _load_player_sample(context: RunContext) -> tuple[Players, pa.Array]:
    """Return the players of the first shards, and their ids in the same order."""
    shards = ShardReader(context)
    shard_indices = range(min(MAX_SAMPLED_SHARD_COUNT, len(shards)))
    players = Players.concat([shards[index] for index in shard_indices])
    player_ids = pa.concat_arrays([read_player_ids(context, index) for index in shard_indices])
    return players, player_ids


def _fetch_list_entries(sources: Sources, run_date: date, player_ids: pa.Array) -> pa.Table:
    """Return the list entries of `player_ids` in all tasks, in one scan of `run_date`.

    The column `list_index` is an index into `player_ids`, or _DEFAULT_LIST_INDEX.
    """
    sampled_players = pa.table({"player_id": player_ids, "list_index": np.arange(len(player_ids))})
    sources.database.connection.register("sampled_players", sampled_players)
    return sources.database.fetch_arrow(_LIST_ENTRIES_SQL, run_date=run_date, k=sources.ndcg_k)


def _build_list_matrix(entries: pa.Table, player_count: int, vocabulary: Vocabulary) -> Ints:
    """Return [player_count + 1, MAX_NDCG_K] targets, padded with -1. The default list is last."""
    lists = np.full((player_count + 1, MAX_NDCG_K), -1, np.int32)
    targets = vocabulary.find_indices(entries["target_id"].combine_chunks())
    lists[entries["list_index"].to_numpy(), entries["rank"].to_numpy() - 1] = targets
    return lists


def _iter_ndcg_points(
    lists: Ints, label_matrix: csr_array, serving_date: date, k: int
) -> Iterator[Point]:
    """Yield the mean NDCG@`k` of the players' own `lists`, and that of the default list.

    Only players with a label in the [players, targets] `label_matrix` are evaluated.
    """
    labeled_rows = np.flatnonzero(np.diff(label_matrix.indptr))
    list_indices_by_line = {
        "player list": labeled_rows,
        "default list": np.full_like(labeled_rows, _DEFAULT_LIST_INDEX),
    }
    for line_name, list_indices in list_indices_by_line.items():
        hits = Hits.from_lists(lists[list_indices], label_matrix[labeled_rows])
        ndcg = estimate_mean(hits.compute_ndcg(k))
        yield Point(line_name=line_name, x=serving_date, y=ndcg.value, half_width=ndcg.interval)
