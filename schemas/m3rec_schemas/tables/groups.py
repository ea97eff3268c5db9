"""The contracts of the published player groups."""

import pyarrow as pa

from m3rec_schemas.contract import Column, Contract
from m3rec_schemas.tables.recommendations import GROUP_ID, PLAYER_ID, RUN

PLAYER_GROUPS = Contract(
    "player_groups",
    "The group of every known player.",
    (*RUN, PLAYER_ID, GROUP_ID),
    keys=(("player_id",),),
)

_TRAIT = pa.struct(
    {
        "statistic": pa.string(),
        "mean": pa.float64(),
        "overall": pa.float64(),
        "deviation": pa.float64(),
    }
)

GROUP_PROFILES = Contract(
    "group_profiles",
    "The statistics that distinguish each group. A group without players has no row.",
    (
        *RUN,
        GROUP_ID,
        Column("size", pa.int64(), "The number of players in the group.", between=(1, None)),
        Column("share", pa.float64(), "The group's share of all players.", between=(0, 1)),
        Column("description", pa.string(), "The most distinctive traits and their means, as text."),
        Column(
            "traits",
            pa.list_(_TRAIT),
            "Each statistic, most distinctive first: the group's mean, the overall mean, and "
            "their distance in standard deviations on a log scale.",
        ),
    ),
    keys=(("group_id",),),
)
