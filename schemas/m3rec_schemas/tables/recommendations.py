"""The contracts of the recommendation lists and their backtest."""

import pyarrow as pa

from m3rec_schemas.contract import Column, Contract

REASONS = {
    "history": "The player has interacted with the target before.",
    "sequence": "The target often follows the player's latest actions.",
    "purchase": "Players with similar activity and spending buy the target next.",
    "similar": "Players with a similar history interacted with the target.",
    "friends": "The player's friends interacted with the target, or are friends with it.",
    "contact": "The other player has contacted this player.",
    "active": "The other player has been active recently.",
    "group": "The target is popular in the player's group.",
    "popular": "Many players interacted with the target recently.",
    "new": "The target is new.",
    "promoted": "The game file reserves this position for the target.",
    "random": "An experiment drew the target at random.",
}
MODELS = {
    "ranker": "The learned ranker over every signal and model.",
    "m3rec": "The graph neural network.",
    "trees": "The Extremely Randomized Trees purchase model.",
    "dnn": "The neural purchase model.",
    "history": "The player's own targets, by frequency and recency.",
    "popular": "Recent popularity. It also fills any incomplete list.",
    "members": "For a group: a vote among its members' own lists.",
    "als": "Implicit ALS, in an experiment.",
    "random": "Random targets, in an experiment.",
}

RUN = (
    Column(
        "run_date", pa.date32(), "The last game day that the run read. Lists are for the next day."
    ),
    Column("run_id", pa.string(), "The run that wrote the row."),
)
TASK = Column("task", pa.string(), "A task of the game file.")
PLAYER_ID = Column("player_id", pa.string(), "The player, as in the logs.")
GROUP_ID = Column("group_id", pa.int32(), "The group.", between=(0, None))
_LIST_ENTRY_COLUMNS = (
    Column("rank", pa.int32(), "The position in the list, from 1.", between=(1, None)),
    Column("target_id", pa.string(), "The item, category or player, as in the logs."),
    Column("score", pa.float64(), "The model's score, comparable only within one task and model."),
    Column("model", pa.string(), "The model that gave the score.", values=tuple(MODELS)),
    Column("reason", pa.string(), "The main contribution to the score.", values=tuple(REASONS)),
)

PLAYER_RECOMMENDATIONS = Contract(
    "player_recommendations",
    "A list for every known player in every task.",
    (
        *RUN,
        TASK,
        PLAYER_ID,
        *_LIST_ENTRY_COLUMNS,
        Column("arm", pa.string(), "The player's arm in a running experiment.", required=False),
    ),
    keys=(("task", "player_id", "rank"), ("task", "player_id", "target_id")),
)

GROUP_RECOMMENDATIONS = Contract(
    "group_recommendations",
    "A list for every group in every task.",
    (*RUN, TASK, GROUP_ID, *_LIST_ENTRY_COLUMNS),
    keys=(("task", "group_id", "rank"), ("task", "group_id", "target_id")),
)

DEFAULT_RECOMMENDATIONS = Contract(
    "default_recommendations",
    "A list per task for players who are not in the logs yet.",
    (*RUN, TASK, *_LIST_ENTRY_COLUMNS),
    keys=(("task", "rank"), ("task", "target_id")),
)

METRICS = Contract(
    "metrics",
    "The run's backtest: lists scored at an earlier cutoff day, against players' next actions.",
    (
        *RUN,
        TASK,
        Column(
            "level",
            pa.string(),
            "Whether player or group lists were measured.",
            values=("player", "group"),
        ),
        Column("model", pa.string(), "The model or baseline."),
        Column(
            "segment",
            pa.string(),
            "All labels; only repeated or only first-time targets; or the less or more active "
            "half of the players.",
            values=("all", "repeat", "first_time", "light", "heavy"),
        ),
        Column("metric", pa.string(), "hr, mrr, ndcg, coverage, or a purchase measure."),
        Column("k", pa.int32(), "The number of list positions measured.", required=False),
        Column("value", pa.float64(), "The mean over players."),
        Column("interval", pa.float64(), "Half the width of its 95% interval.", required=False),
        Column("players", pa.int64(), "The number of players measured.", between=(1, None)),
        Column("cut", pa.date32(), "The cutoff day: the last game day of the lists' inputs."),
    ),
    keys=(("task", "level", "model", "segment", "metric", "k"),),
)

CHOICES = Contract(
    "choices",
    "The model that was published for each task, and the reason.",
    (
        TASK,
        Column("level", pa.string(), "Player or group lists.", values=("player", "group")),
        Column("model", pa.string(), "The model that was chosen."),
        Column("why", pa.string(), "The reason for the selection, as text."),
    ),
    keys=(("task", "level"),),
)

REMOVALS = Contract(
    "removals",
    "The number of candidates that each rule removed, summed over the players' lists.",
    (
        TASK,
        Column("rule", pa.string(), "The rule."),
        Column(
            "candidates", pa.int64(), "The number of (player, target) pairs.", between=(0, None)
        ),
    ),
    keys=(("task", "rule"),),
)
