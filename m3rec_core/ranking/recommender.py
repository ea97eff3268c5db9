"""The code path from players to recommendation lists, for both the backtest and publication."""

from collections.abc import Mapping
from functools import cached_property

from m3rec_core.players import Players
from m3rec_core.ranking.lists import (
    RecommendationLists,
    build_lists_from_ranker,
    build_lists_from_reading,
)
from m3rec_core.ranking.ranker import Ranker
from m3rec_core.ranking.reranker import Reranker
from m3rec_core.ranking.rules import RuleEngine
from m3rec_core.scores import CandidateFilter
from m3rec_core.signals import SIGNALS
from m3rec_core.signals.popularity import PopularitySignal
from m3rec_core.signals.signal import Reading, Signal
from m3rec_schemas.config.tasks import TaskConfig

PLAYERS_PER_BATCH = 1000
"""The feature matrix of one batch's candidates takes about 60 MB."""
BASELINE_SIGNALS = ("history", "group")
"""The keys of `SIGNALS` that the player and group baselines need."""

Scorer = Signal | Ranker
"""What orders a list: the first reading of one signal, or the ranker over all readings."""


def get_baseline_names(task_config: TaskConfig) -> tuple[str, ...]:
    """Return the baselines for `task_config`. The first is the default without a backtest."""
    return ("history", "popular") if task_config.repeats else ("popular",)


class Recommender:
    """One task's signals and rules at one cutoff day.

    Call `observe` for every shard and then `fit`, before requesting any list.

    Args:
        rules: The task's rules. Their scope defines the task and the cutoff day.
        model_signals: The models that are trained up to the cutoff day, by name.
        k: The length of a list.
        supports_ranker: If false, the signals that only the ranker reads are omitted.
    """

    def __init__(
        self,
        rules: RuleEngine,
        model_signals: Mapping[str, Signal],
        k: int,
        supports_ranker: bool = True,
    ) -> None:
        self.scope = rules.scope
        self.rules = rules
        self.k = k
        self.trained_model_names = tuple(model_signals)
        self.popularity = PopularitySignal(self.scope)
        self.signals: dict[str, Signal] = {"popular": self.popularity}
        signal_names = tuple(SIGNALS) if supports_ranker else BASELINE_SIGNALS
        for name in signal_names:
            self.signals[name] = SIGNALS[name](self.scope)
        self.signals.update(model_signals)

    def observe(self, players: Players) -> None:
        """Pass `players`, one shard, to the rules and to every signal."""
        self.rules.observe(players)
        for signal in self.signals.values():
            signal.observe(players)

    def fit(self, sample: Players) -> None:
        """Fit every signal on `sample`."""
        for signal in self.signals.values():
            signal.fit(sample)

    @cached_property
    def reranker(self) -> Reranker:
        """The task's reranker, which falls back to recent popularity."""
        return Reranker.from_rules(self.rules, self.popularity.recent_scores, self.k)

    def get_scorers(self, ranker: Ranker | None) -> dict[str, Scorer]:
        """Return the baselines, the trained models and `ranker`, if any, by model name."""
        names = (*get_baseline_names(self.scope.task_config), *self.trained_model_names)
        scorers: dict[str, Scorer] = {name: self.signals[name] for name in names}
        if ranker is not None:
            scorers["ranker"] = ranker
        return scorers

    def read_signals(self, players: Players) -> dict[str, Reading]:
        """Return every signal's readings for `players`, by name."""
        return {
            reading.name: reading
            for signal in self.signals.values()
            for reading in signal.read(players)
        }

    def recommend_batch(self, players: Players, scorer: Scorer) -> tuple[RecommendationLists, int]:
        """Return the [players, k] lists of `scorer` for one batch of `players`, under the rules.

        The second result is the number of the scorer's targets that the category cap skipped.
        """
        candidate_filter = self.rules.build_player_filter(players)
        length = self.reranker.input_length
        if isinstance(scorer, Ranker):
            readings = self.read_signals(players)
            model_lists = build_lists_from_ranker(
                scorer, readings, candidate_filter, self.k, length
            )
        else:
            model_lists = build_lists_from_reading(
                next(scorer.read(players)), candidate_filter, length
            )
        return self.reranker.rerank_lists(model_lists, candidate_filter)

    def recommend_players(self, players: Players, scorer: Scorer) -> RecommendationLists:
        """Return the [players, k] lists of `scorer` for any number of `players`."""
        batches = players.iter_batches(PLAYERS_PER_BATCH)
        return RecommendationLists.concat(
            [self.recommend_batch(batch, scorer)[0] for batch in batches]
        )

    def recommend_newcomers(self) -> RecommendationLists:
        """Return the [1, k] default list: the targets most popular on a first active day."""
        reading = Reading("popular", self.popularity.newcomer_scores, reason="popular")
        return self.recommend_from_reading(reading, self.rules.build_default_filter())

    def recommend_from_reading(
        self, reading: Reading, candidate_filter: CandidateFilter
    ) -> RecommendationLists:
        """Return the [rows, k] reranked lists of the best eligible targets of `reading`."""
        model_lists = build_lists_from_reading(
            reading, candidate_filter, self.reranker.input_length
        )
        return self.reranker.rerank_lists(model_lists, candidate_filter)[0]
