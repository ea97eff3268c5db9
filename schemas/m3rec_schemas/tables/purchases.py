"""The contracts of the purchase models' predictions and diagnostics."""

import pyarrow as pa

from m3rec_schemas.config.purchases import PURCHASE_MODELS
from m3rec_schemas.contract import Column, Contract
from m3rec_schemas.tables.recommendations import PLAYER_ID, RUN

_MODEL = Column("model", pa.string(), "The purchase model.", values=PURCHASE_MODELS)

PURCHASE_PROBABILITIES = Contract(
    "purchase_probabilities",
    "Each known player's most probable items on their next purchase day, if they buy again.",
    (
        *RUN,
        PLAYER_ID,
        Column("item_id", pa.string(), "The item, as in the logs."),
        _MODEL,
        Column("rank", pa.int32(), "1 for the player's most probable item.", between=(1, None)),
        Column(
            "probability",
            pa.float64(),
            "The probability that the item is bought on that day. A player's probabilities need "
            "not sum to 1.",
            between=(0, 1),
        ),
        Column(
            "has_paid",
            pa.bool_(),
            "False if the player has never made a purchase. The models are trained on payers only.",
        ),
    ),
    keys=(("player_id", "model", "item_id"),),
)

FEATURE_IMPORTANCES = Contract(
    "feature_importances",
    "Each feature's share of the variance reduction of the forest's splits.",
    (
        Column("feature", pa.string(), "The feature's description."),
        Column(
            "importance", pa.float64(), "The feature's share. The shares sum to 1.", between=(0, 1)
        ),
    ),
    keys=(("feature",),),
)

CALIBRATION = Contract(
    "calibration",
    "Predicted purchase probabilities against observed purchase rates, on holdout days.",
    (
        Column("model", pa.string(), "A purchase model, or the baseline `own_rates`."),
        Column("lower", pa.float64(), "The lower bound of the probability bin."),
        Column("upper", pa.float64(), "The upper bound of the probability bin."),
        Column("predicted", pa.float64(), "The mean probability in the bin.", between=(0, 1)),
        Column("observed", pa.float64(), "The purchase rate in the bin.", between=(0, 1)),
        Column("pairs", pa.int64(), "The number of (player, item) pairs.", between=(1, None)),
    ),
    keys=(("model", "lower"),),
)
