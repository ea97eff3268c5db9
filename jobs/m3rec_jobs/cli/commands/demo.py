"""`m3rec demo`: simulate a small game, run the pipeline on it, and print the results."""

import itertools
import shlex
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from m3rec_schemas.game import GameConfig

PLAYER_COUNT = 1_500
DAY_COUNT = 45
EXPERIMENT_LIFT = 0.3

# Prefers a payer who is not in the control arm, because that arm gets the `popular` model.
_EXAMPLE_PLAYER_SQL = """
    SELECT player_id
    FROM purchase_probabilities_latest
    JOIN player_recommendations_latest USING (player_id)
    WHERE has_paid
    GROUP BY player_id
    ORDER BY count(*) FILTER (arm = 'control'), hash(player_id)
    LIMIT 1
"""
_PLAYER_LISTS_SQL = """
    SELECT task, rank, target_id, name, reason, model
    FROM player_recommendations_latest
    LEFT JOIN catalog ON target_id = item_id
    WHERE player_id = $player_id AND rank <= 3
    ORDER BY task, rank
"""
_LARGEST_GROUPS_SQL = """
    SELECT group_id, size AS players, string_agg(name, ', ' ORDER BY rank) AS downloads
    FROM group_profiles_latest
    JOIN group_recommendations_latest USING (group_id)
    JOIN catalog ON target_id = item_id
    WHERE task = 'download' AND rank <= 3
    GROUP BY ALL
    ORDER BY size DESC, group_id
    LIMIT 3
"""
_BACKTEST_SQL = """
    SELECT
        task,
        selected.model,
        any_value(value::DECIMAL(4, 3)) FILTER (measured.model = selected.model) AS ndcg,
        any_value(value::DECIMAL(4, 3)) FILTER (measured.model = 'popular') AS ndcg_of_popular
    FROM (SELECT unnest(choices, recursive := true) FROM runs_latest) selected
    JOIN metrics_latest measured USING (task, level)
    WHERE (level, segment, metric, k) = ('player', 'all', 'ndcg', 10)
    GROUP BY ALL
    ORDER BY task
"""


def run_command(
    directory: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="The output directory; by default a new ./demo."),
    ] = None,
) -> None:
    """Simulate a small game, run the pipeline on it and show the recommendation lists."""
    from m3rec_jobs.cli import progress
    from m3rec_jobs.orchestration.runner import run_pipeline
    from m3rec_jobs.report import get_report_path
    from m3rec_jobs.simulator import EXPERIMENT_NAME, Scenario, simulate
    from m3rec_schemas.game import load_game

    directory = directory or _find_unused_directory()
    run_date = datetime.now(UTC).date() - timedelta(days=1)
    scenario = Scenario(PLAYER_COUNT, DAY_COUNT, last_day=run_date, lift=EXPERIMENT_LIFT)
    print(
        f"Simulating {PLAYER_COUNT:,} players for {DAY_COUNT} days in {directory}", file=sys.stderr
    )
    game_file = simulate(directory, scenario)
    with progress.show_progress():
        context = run_pipeline(load_game(game_file), run_date)

    print_results(context.game)
    print(f"\nReport: {get_report_path(context)}")
    quoted_game_file = shlex.quote(str(game_file))
    print(f'Try: m3rec query {quoted_game_file} "FROM group_profiles_latest"')
    print(f"     m3rec experiment {quoted_game_file} {EXPERIMENT_NAME}")


def print_results(game: GameConfig) -> None:
    """Print one payer's recommendation lists, the largest groups and the backtest of `game`."""
    from m3rec_jobs.query.database import Database
    from m3rec_jobs.query.output import write_table

    with Database(game) as database:

        def print_query(title: str, sql: str, **parameters: object) -> None:
            print(f"\n{title}:\n")
            column_names, rows = database.fetch_rows(sql, **parameters)
            write_table(column_names, rows, sys.stdout)

        _, player_rows = database.fetch_rows(_EXAMPLE_PLAYER_SQL)
        (player_id,) = next(player_rows)
        title = f"The top recommendations for player {player_id}"
        print_query(title, _PLAYER_LISTS_SQL, player_id=player_id)
        print_query("The largest groups", _LARGEST_GROUPS_SQL)
        print_query("Backtest, NDCG@10", _BACKTEST_SQL)


def _find_unused_directory() -> Path:
    """Return the first of `demo`, `demo-2`, `demo-3` and so on that does not exist."""
    names = itertools.chain(["demo"], (f"demo-{suffix}" for suffix in itertools.count(2)))
    return next(path for path in map(Path, names) if not path.exists())
