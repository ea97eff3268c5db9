"""The contract of the A/B test results."""

import pyarrow as pa

from m3rec_schemas.contract import Column, Contract
from m3rec_schemas.tables.recommendations import RUN


def _create_statistic_column(name: str, description: str) -> Column:
    return Column(name, pa.float64(), description, required=False)


EXPERIMENT_RESULTS = Contract(
    "experiment_results",
    "Cumulative results per experiment, from its first day until two weeks after its last "
    "attribution window closes.",
    (
        *RUN,
        Column("experiment", pa.string(), "The experiment's name in the game file."),
        Column("arm", pa.string(), "The arm."),
        Column("model", pa.string(), "The model that scored the arm's lists."),
        Column("control", pa.bool_(), "Whether lifts are measured against this arm."),
        Column("metric", pa.string(), "UV, NUV, CTR, DR, ER, CR or ARPU."),
        _create_statistic_column(
            "value", "The metric's value. Null until a player has been exposed."
        ),
        _create_statistic_column("low", "The lower end of the value's 95% interval."),
        _create_statistic_column("high", "The upper end of the value's 95% interval."),
        _create_statistic_column("lift", "The value divided by the control's value, minus 1."),
        _create_statistic_column(
            "lift_low", "The lower end of the lift's 95% interval; null with too little data."
        ),
        _create_statistic_column("lift_high", "The upper end of the lift's 95% interval."),
        _create_statistic_column(
            "ratio_p", "The p-value of the exposed players' split against the arms' weights."
        ),
        Column(
            "mismatch", pa.bool_(), "Whether ratio_p is below 0.001, so the results are unreliable."
        ),
    ),
    keys=(("experiment", "arm", "metric"),),
)
