"""The contract that every signal must meet, in every type of task."""

import numpy as np
import pytest
from pyspark import cloudpickle
from scipy.sparse import csr_array

from m3rec_core.scores import CandidateFilter
from m3rec_core.signals import SIGNALS
from m3rec_core.signals.popularity import PopularitySignal
from m3rec_schemas.tables.recommendations import REASONS
from tests.support.manual import ROOT, extract_code_blocks
from tests.support.ranking_data import (
    TASKS,
    build_catalog,
    build_players,
    fit_signal,
    generate_random_game,
    read_dense_scores,
)


def load_example_signal():
    """Return the signal class that docs/extending.md defines."""
    (source,) = extract_code_blocks(ROOT / "docs" / "extending.md", "python")
    namespace = {"__name__": "manual"}
    exec(source, namespace)
    return namespace["Sticky"]


SIGNAL_TYPES = SIGNALS | {"popular": PopularitySignal, "docs_example": load_example_signal()}
PLAYERS, CATALOG = generate_random_game(seed=0)

for_each_signal = pytest.mark.parametrize("signal_type", SIGNAL_TYPES.values(), ids=SIGNAL_TYPES)
for_each_task = pytest.mark.parametrize("task", TASKS)


@for_each_signal
@for_each_task
def test_signal_scores_are_independent_of_shards_batch_and_pickling(signal_type, task):
    expected = read_dense_scores(fit_signal(signal_type, task, PLAYERS, CATALOG), PLAYERS)
    signal = fit_signal(signal_type, task, PLAYERS, CATALOG, shard_size=17)
    # Spark pickles a signal to send it to the executors.
    signal = cloudpickle.loads(cloudpickle.dumps(signal))
    rows = np.array([59, 7, 3])
    actual = read_dense_scores(signal, PLAYERS.take_rows(rows))
    assert list(actual) == list(expected)
    for name, scores in expected.items():
        np.testing.assert_allclose(actual[name], scores[rows], rtol=1e-4, atol=1e-7, err_msg=name)
        assert not np.isinf(scores).any()


@for_each_signal
@for_each_task
def test_signal_proposes_sorted_allowed_targets_with_a_valid_reason(signal_type, task):
    signal = fit_signal(signal_type, task, PLAYERS, CATALOG)
    rng = np.random.default_rng(0)
    excluded = (rng.random((len(PLAYERS), signal.scope.size)) < 0.3).astype(np.float32)
    candidate_filter = CandidateFilter(rng.random(signal.scope.size) < 0.7, csr_array(excluded))
    padding = np.full((len(PLAYERS), 1), -1, np.int32)
    for reading in signal.read(PLAYERS):
        top_targets = reading.scores.select_top_k(5, candidate_filter)
        rows, ranks = np.nonzero(top_targets >= 0)
        selected_targets = top_targets[rows, ranks]
        assert candidate_filter.eligible[selected_targets].all()
        assert not candidate_filter.excluded.toarray()[rows, selected_targets].any()
        assert not (np.diff(reading.scores.gather_scores(top_targets), axis=1) > 0).any()
        assert np.isnan(reading.scores.gather_scores(padding)).all()
        if reading.proposes or reading.reason is not None:
            assert reading.reason in REASONS


@for_each_signal
@for_each_task
@pytest.mark.parametrize("item_count", [0, 3])
def test_signal_scores_a_game_without_actions(signal_type, task, item_count):
    players = build_players(2)
    signal = fit_signal(signal_type, task, players, build_catalog(item_count))
    for scores in read_dense_scores(signal, players).values():
        assert scores.shape == (2, signal.scope.size)
        assert not np.isinf(scores).any()


@for_each_task
def test_reading_names_are_unique_across_signals(task):
    """The recommender keys readings by name, so a duplicate would silently replace a feature."""
    names = [
        reading.name
        for signal_type in SIGNAL_TYPES.values()
        for reading in fit_signal(signal_type, task, PLAYERS, CATALOG).read(PLAYERS)
    ]
    assert len(set(names)) == len(names)
