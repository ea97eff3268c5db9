"""Adapters that present a trained model as a signal."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from m3rec_core.data.arrays import Bools, Floats, Ints
from m3rec_core.players import Players
from m3rec_core.scores import CandidateFilter, Scores
from m3rec_core.signals.signal import Reading, Scope, Signal

MODEL_CANDIDATE_COUNT = 40


class ModelSignal(Signal):
    """A model with one reading.

    Args:
        scope: The task and cutoff day that the model is trained for.
        name: The reading's name, and the published `model` of the model's own lists.
        reason: The reading's `reason`.
        score_players: Returns probabilities, or other scores that are positive for likely targets.
    """

    def __init__(
        self, scope: Scope, name: str, reason: str, score_players: Callable[[Players], Scores]
    ) -> None:
        super().__init__(scope)
        self.name = name
        self.reason = reason
        self.score_players = score_players

    def read(self, players: Players) -> Iterator[Reading]:
        scores = self._compute_scores(players)
        yield Reading(self.name, scores, self.reason, proposes=MODEL_CANDIDATE_COUNT)

    def _compute_scores(self, players: Players) -> Scores:
        return self.score_players(players)


class SequenceModelSignal(ModelSignal):
    """A model whose `score_players` returns log-probabilities.

    A player without an action in any task gets no scores.
    """

    def _compute_scores(self, players: Players) -> Scores:
        is_nonempty = [sequences.lengths > 0 for sequences in players.tasks.values()]
        return ProbabilityScores(self.score_players(players), np.any(is_nonempty, axis=0))


@dataclass(frozen=True)
class ProbabilityScores:
    """The exponentials of `log_probabilities`, and NaN in the rows that are not scored."""

    log_probabilities: Scores
    is_scored: Bools  # [rows]

    def select_top_k(self, k: int, candidate_filter: CandidateFilter) -> Ints:
        """Return the [rows, k] best eligible targets, and only padding in an unscored row."""
        targets = self.log_probabilities.select_top_k(k, candidate_filter)
        return np.where(self.is_scored[:, None], targets, np.int32(-1))

    def gather_scores(self, targets: Ints) -> Floats:
        """Return the [rows, n] probabilities of the [rows, n] `targets`."""
        probabilities = np.exp(self.log_probabilities.gather_scores(targets))
        return np.where(self.is_scored[:, None], probabilities, np.float32("nan"))
