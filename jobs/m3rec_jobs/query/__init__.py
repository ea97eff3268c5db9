"""SQL over the published tables, without a JVM."""

from pathlib import Path

import pyarrow as pa

from m3rec_jobs.query.database import Database
from m3rec_schemas.game import GameConfig, load_game


def query(game: GameConfig | str | Path, sql: str, **parameters: object) -> pa.Table:
    """Run `sql` as `m3rec query` does, and return the result as an Arrow table.

    `game` is a config or the path of a game file. `$name` in `sql` refers to `parameters[name]`.
    """
    game_config = game if isinstance(game, GameConfig) else load_game(game)
    with Database(game_config) as database:
        return database.fetch_arrow(sql, **parameters)
