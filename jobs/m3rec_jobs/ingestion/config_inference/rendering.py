"""Render inferred settings as a game file, with explanatory YAML comments."""

import json
import re
import textwrap
from collections.abc import Iterator

from m3rec_jobs.ingestion.config_inference.columns import InferredColumns
from m3rec_jobs.ingestion.config_inference.profile import EventStatistics, LogProfile
from m3rec_jobs.ingestion.config_inference.tasks import InferredTask

COMMENT_WIDTH_CHARS = 100
MAX_LISTED_EVENTS = 50
MAX_LISTED_SERIES = 10


def render_game_file(
    settings: dict[str, str],
    inferred: InferredColumns,
    profile: LogProfile,
    tasks: list[InferredTask],
    warnings: list[str],
) -> str:
    """Return the YAML text of a game file.

    It sets the top-level `settings`, the `inferred` columns and the `tasks`. The event counts in
    `profile` and the `warnings` become comments.
    """
    lines = [
        *_render_summary(profile, warnings),
        *(f"{key}: {_format_scalar(value)}" for key, value in settings.items()),
        *(f"# {key}: {value}" for key, value in inferred.assumed_settings.items()),
        *_render_columns(inferred),
        *_render_event_table(profile.events),
        *_render_tasks(tasks),
        *_render_series(inferred.series_candidates),
    ]
    return "\n".join(lines)


def _render_summary(profile: LogProfile, warnings: list[str]) -> Iterator[str]:
    if profile.events:
        event_count = sum(event.event_count for event in profile.events)
        yield (
            f"# Drafted from {event_count:,} events by {profile.player_count:,} players, "
            f"from {profile.first_day} to {profile.last_day}."
        )
    if warnings:
        yield "# Not decided:"
    for warning in warnings:
        yield from textwrap.wrap(
            _escape_unprintable(warning),
            COMMENT_WIDTH_CHARS,
            initial_indent="# - ",
            subsequent_indent="#   ",
        )


def _render_columns(inferred: InferredColumns) -> Iterator[str]:
    vendor_note = f", as exported by {inferred.vendor}" if inferred.vendor else ""
    yield f"\n# Each canonical column, and its source in the logs{vendor_note}."
    yield "columns:" if inferred.columns else "columns: {}"
    for canonical_column, source in inferred.columns.items():
        yield f"  {canonical_column}: {_format_scalar(source)}"


def _render_event_table(events: list[EventStatistics]) -> Iterator[str]:
    if events:
        yield f"\n# {'event':<32}{'count':>13}{'with item':>11}{'with friend':>13}"
    for event in events[:MAX_LISTED_EVENTS]:
        item_share = event.with_item_count / event.event_count
        friend_share = event.with_friend_count / event.event_count
        yield (
            f"# {_escape_unprintable(event.name):<32}{event.event_count:>13,}"
            f"{item_share:>11.0%}{friend_share:>13.0%}"
        )
    if len(events) > MAX_LISTED_EVENTS:
        yield f"# and {len(events) - MAX_LISTED_EVENTS:,} less frequent events"


def _render_tasks(tasks: list[InferredTask]) -> Iterator[str]:
    yield "\n# `repeats: false` excludes the targets that a player has interacted with in the task."
    yield "tasks:"
    if not tasks:
        yield "  # buy: {events: [purchase], predicts: item, repeats: true}"
        return
    for task in tasks:
        name = _format_scalar(task.name)
        repeats = str(task.repeats).lower()
        yield (
            f"  {name}: {{events: [{name}], predicts: {task.predicts}, repeats: {repeats}}}"
            f"  # repeat rate {task.repeat_rate:.1%}"
        )
    main_task = tasks[0]
    main_task_name = _format_scalar(main_task.name)
    if main_task.statistics.with_category_count:
        yield f"  # category: {{events: [{main_task_name}], predicts: category, repeats: true}}"
    if main_task.is_purchase:
        yield f"purchases: {{task: {main_task_name}}}"


def _render_series(column_names: list[str]) -> Iterator[str]:
    if column_names:
        yield "\n# Other numeric columns, to aggregate per player and day with `sum` or `last`:"
        entries = (f"{_format_scalar(name)}: sum" for name in column_names[:MAX_LISTED_SERIES])
        yield f"# series: {{{', '.join(entries)}}}"


def _format_scalar(text: str) -> str:
    """Return `text` as a YAML scalar, quoted unless the game file loader reads it unchanged."""
    if re.fullmatch(r"[\w/][\w./-]*", text) and text.lower() != "null":
        return text
    return _escape_unprintable(json.dumps(text, ensure_ascii=False))


def _escape_unprintable(text: str) -> str:
    """Escape the unprintable characters in `text`, so that log content cannot start a YAML line."""
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in text)
