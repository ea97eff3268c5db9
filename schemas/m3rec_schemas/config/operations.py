"""The settings for storage, Spark, the schedule and retention."""

from datetime import time

from pydantic import Field

from m3rec_schemas.config.section import ConfigSection


class SparkConfig(ConfigSection):
    """The `spark` section."""

    master: str = "local[*]"
    """Spark's master URL. By default Spark runs embedded, on loopback only."""
    config: dict[str, str] = {}
    """Additional Spark properties."""


class ScheduleConfig(ConfigSection):
    """The `schedule` section."""

    at: time = time(4)
    """The time at which Airflow starts the run, in the game's time zone."""
    wait_hours: float = Field(default=6, gt=0)
    """The timeout of Airflow's wait for the day's logs."""
    step_hours: float = Field(default=4, gt=0)
    """The timeout of one step under Airflow."""
    fresh_every: int = Field(default=28, ge=1)
    """The interval in days at which the models are trained from scratch."""
    stale_hours: float = Field(default=36, gt=0)
    """The age at which `m3rec status` reports the live run as stale."""


class RetentionConfig(ConfigSection):
    """The `retention` section. Days count back from the live date. By default nothing expires."""

    published_days: int | None = Field(default=None, ge=1, le=100_000)
    """The number of days for which published runs are kept."""
    event_days: int | None = Field(default=None, ge=1, le=100_000)
    """The number of days for which events are kept."""


class OperationConfig(ConfigSection):
    """The top-level keys of the game file that affect how a run executes, but not its results."""

    warehouse: str
    """The location of the warehouse: a directory or URI."""
    spark: SparkConfig = SparkConfig()
    schedule: ScheduleConfig = ScheduleConfig()
    retention: RetentionConfig = RetentionConfig()
