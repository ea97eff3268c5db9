"""The contracts of the tables that pass between a run's steps. Days count from 1970-01-01."""

import pyarrow as pa

from m3rec_schemas.contract import Column, Contract

_PLAYER_ID = Column("player_id", pa.string(), "The player.")
_ACTIONS = pa.list_(
    pa.struct({"task": pa.int32(), "target": pa.int32(), "day": pa.int32(), "time": pa.int64()})
)

TARGETS = Contract(
    "targets",
    "The run's vocabularies, indexed by first day: an earlier day's vocabulary is a prefix.",
    (
        Column("target_type", pa.string(), "item, category or player."),
        Column("target", pa.int32(), "The index within the target type, from 0."),
        Column("target_id", pa.string(), "The id in the logs."),
        Column("first_day", pa.int32(), "The first run date on which the target is known."),
        Column(
            "release_day",
            pa.int32(),
            "The first day of availability or in the logs.",
            required=False,
        ),
        Column("category", pa.string(), "An item's category.", required=False),
    ),
    keys=(("target_type", "target"), ("target_type", "target_id")),
)

SEQUENCES = Contract(
    "sequences",
    "Each known player's actions, ordered by task, time and a tie-breaking hash.",
    (
        _PLAYER_ID,
        Column("player", pa.int32(), "The index in the player vocabulary."),
        Column("first_day", pa.int32(), "The day of the player's first event."),
        Column("last_day", pa.int32(), "The day of the player's latest event."),
        Column("actions", _ACTIONS, "The player's own actions."),
        Column("received", _ACTIONS, "Other players' actions that target this player."),
        Column("blocks", _ACTIONS, "Players who blocked, or were blocked by, this player."),
    ),
    keys=(("player_id",),),
)

DAILY = Contract(
    "daily",
    "Each known player's daily series, by day. Idle days have no entries.",
    (
        _PLAYER_ID,
        Column(
            "daily",
            pa.list_(pa.struct({"day": pa.int32(), "series": pa.int32(), "value": pa.float64()})),
            "One entry for each day and series index that has a value.",
        ),
    ),
    keys=(("player_id",),),
)

MEMBERSHIPS = Contract(
    "memberships",
    "Each known player's group.",
    (
        _PLAYER_ID,
        Column(
            "memberships",
            pa.list_(pa.struct({"day": pa.int32(), "group": pa.int32()})),
            "The group at each cutoff day from the player's first day on.",
        ),
    ),
    keys=(("player_id",),),
)
