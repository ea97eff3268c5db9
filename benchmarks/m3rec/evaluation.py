"""NDCG@10 by player under the judge's protocol, and paired comparisons of it."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.data.baskets import Baskets
from m3rec_core.evaluation.labels import NextDayLabels
from m3rec_core.evaluation.metrics import Hits, estimate_mean
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter, Scores
from m3rec_core.sparse import encode_one_hot
from m3rec_schemas.config.tasks import TaskConfig

LIST_LENGTH = 10


@dataclass(frozen=True)
class EvaluationSet:
    """The players with an action up to a cutoff day, and the targets of their next active day."""

    players: Players  # as of the cutoff day
    labels: csr_array  # [players, targets]
    candidate_filter: CandidateFilter

    @classmethod
    def from_players(
        cls,
        players: Players,
        task_name: str,
        task: TaskConfig,
        cutoff_day: int,
        label_window_days: int,
    ) -> EvaluationSet:
        """Split the actions of `players` in one task at `cutoff_day`.

        A player without an action in the `label_window_days` after it is omitted.
        """
        actions = players.tasks[task_name]
        target_count = max(int(actions.target.max()), int(players.player.max())) + 1
        past_actions = actions.select_until(cutoff_day)
        baskets = Baskets.from_days(actions, task.repeats)
        next_day_labels = NextDayLabels(baskets, players.first_day, label_window_days)
        label_actions = next_day_labels.select_actions(cutoff_day)

        if task.repeats:
            excluded = csr_array((len(players), target_count))
        else:
            excluded = past_actions.to_csr(target_count)
        if task.predicts == "player":
            excluded += encode_one_hot(players.player, target_count)

        rows = np.flatnonzero((label_actions.lengths > 0) & (past_actions.lengths > 0))
        return cls(
            players=players.take_rows(rows).select_until(cutoff_day),
            labels=label_actions.take_rows(rows).to_csr(target_count).sign(),
            candidate_filter=CandidateFilter.from_exclusions(excluded[rows]),
        )

    def evaluate_lists(self, lists: Ints) -> Floats:
        """Return the [players] NDCG@10 of the [players, LIST_LENGTH] recommendation `lists`."""
        return Hits.from_lists(lists, self.labels).compute_ndcg(LIST_LENGTH)

    def evaluate_scores(self, scores: Scores) -> Floats:
        """Return the [players] NDCG@10 of the allowed targets with the highest `scores`."""
        return self.evaluate_lists(scores.select_top_k(LIST_LENGTH, self.candidate_filter))


def summarize_paired_gain(ndcg: Floats, baseline_ndcg: Floats) -> dict:
    """Return the mean `ndcg`, and its gain over `baseline_ndcg` with a 95% interval.

    Both arrays hold the same players, and at least two.
    """
    gain = estimate_mean(ndcg - baseline_ndcg)
    assert gain.interval is not None
    return {
        "ndcg@10": round(float(ndcg.mean()), 4),
        "gain": round(gain.value, 4),
        "interval": round(gain.interval, 4),
        "players": gain.sample_size,
    }
