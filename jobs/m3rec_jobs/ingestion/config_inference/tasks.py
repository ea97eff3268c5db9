"""Infer recommendation tasks from event statistics."""

import re
from dataclasses import dataclass

from m3rec_jobs.ingestion.config_inference.profile import EventStatistics

MAX_TASKS = 6
MIN_RELIABLE_EVENT_COUNT = 100
# Between these repeat rates, `repeats` is uncertain. Its threshold is their geometric mean.
LOW_REPEAT_RATE = 0.01
HIGH_REPEAT_RATE = 0.1
REPEAT_RATE_THRESHOLD = (LOW_REPEAT_RATE * HIGH_REPEAT_RATE) ** 0.5

# Events that do not express a preference for their target.
_EXCLUDED_EVENT_PATTERN = re.compile(
    r"refund|cancel|return|remove|delete|uninstall|unfriend|unfollow|block|report|error|fail"
    r"|expos|impression|shown",
    re.IGNORECASE,
)
_PURCHASE_EVENT_PATTERN = re.compile(
    r"purchas|buy|bought|order|transaction|business|iap", re.IGNORECASE
)


@dataclass(frozen=True)
class InferredTask:
    """A task that consists of the one event that `statistics` describes."""

    statistics: EventStatistics

    @property
    def name(self) -> str:
        """The name of both the task and its event."""
        return self.statistics.name

    @property
    def predicts(self) -> str:
        """The `predicts` setting: the target type that more of the events have."""
        has_mostly_items = self.statistics.with_item_count >= self.statistics.with_friend_count
        return "item" if has_mostly_items else "player"

    @property
    def repeat_rate(self) -> float:
        """The event's repeat rate, from 0 to 1."""
        return self.statistics.repeat_rate or 0

    @property
    def repeats(self) -> bool:
        """The `repeats` setting."""
        return self.repeat_rate > REPEAT_RATE_THRESHOLD

    @property
    def is_repeats_uncertain(self) -> bool:
        """Whether there are too few events to infer `repeats`, or the rate is inconclusive."""
        return (
            self.statistics.event_count < MIN_RELIABLE_EVENT_COUNT
            or LOW_REPEAT_RATE < self.repeat_rate < HIGH_REPEAT_RATE
        )

    @property
    def is_purchase(self) -> bool:
        """Whether the task predicts items, and its event is mostly paid or named as a purchase."""
        is_mostly_paid = 2 * self.statistics.paid_count > self.statistics.event_count
        has_purchase_name = bool(_PURCHASE_EVENT_PATTERN.search(self.name))
        return self.predicts == "item" and (is_mostly_paid or has_purchase_name)


def infer_tasks(events: list[EventStatistics]) -> list[InferredTask]:
    """Return a task for up to `MAX_TASKS` of `events` that have targets and express a preference.

    Purchase tasks come first, then other item tasks, then player tasks. Within each of these, the
    order of `events` is kept.
    """
    tasks = [
        InferredTask(event)
        for event in events
        if _has_mostly_targets(event) and not _EXCLUDED_EVENT_PATTERN.search(event.name)
    ]
    tasks.sort(key=lambda task: (not task.is_purchase, task.predicts != "item"))
    return tasks[:MAX_TASKS]


def _has_mostly_targets(event: EventStatistics) -> bool:
    return 2 * max(event.with_item_count, event.with_friend_count) >= event.event_count
