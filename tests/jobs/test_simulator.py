from datetime import date

import duckdb
import pytest

from m3rec_core.simulation.items import GENRES
from m3rec_jobs.simulator import Scenario, simulate
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import load_game

PLAYER_COUNT = 3000

VIOLATION_QUERIES = {
    "event is in the file of another date": """
        FROM logs WHERE NOT contains(filename, '/' || ts::DATE || '/')
    """,
    "item is downloaded twice": """
        SELECT 1 FROM logs WHERE event = 'download' GROUP BY player_id, item_id HAVING count(*) > 1
    """,
    "item is played before its download": """
        FROM (FROM logs WHERE event = 'play') plays
        ANTI JOIN (FROM logs WHERE event = 'download') downloads
            ON plays.player_id = downloads.player_id
            AND plays.item_id = downloads.item_id
            AND downloads.ts < plays.ts
    """,
    "item is unavailable": """
        FROM logs JOIN items USING (item_id)
        WHERE event != 'play' AND (ts::DATE < available_from OR ts::DATE > available_until)
    """,
    "friend_id equals player_id": """
        FROM logs WHERE player_id = friend_id
    """,
    "level decreases": """
        FROM logs WHERE level NOTNULL
        QUALIFY level < lag(level) OVER (PARTITION BY player_id ORDER BY ts)
    """,
    "amount differs from price times quantity": """
        FROM logs JOIN items USING (item_id)
        WHERE event = 'purchase' AND amount IS DISTINCT FROM round(price * quantity, 2)
    """,
}


def read_files(directory):
    """Return the content of each file under `directory`, by relative path."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def load_database(directory):
    """Return a DuckDB connection with the tables `logs` and `items` of the game in `directory`."""
    connection = duckdb.connect()
    connection.execute(f"""
        SET TimeZone = 'UTC';
        CREATE TABLE logs AS FROM read_parquet('{directory}/logs/*/*.parquet', filename = true);
        CREATE TABLE items AS FROM '{directory}/items.csv'
    """)
    return connection


def fetch_scalar(connection, sql):
    return connection.execute(sql).fetchone()[0]


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    directory = tmp_path_factory.mktemp("game")
    simulate(directory, Scenario(players=PLAYER_COUNT, days=40))
    return load_database(directory)


def test_simulate_output_is_determined_by_seed(tmp_path):
    for name, seed in (("first", 1), ("same_seed", 1), ("other_seed", 2)):
        simulate(tmp_path / name, Scenario(players=50, days=4, seed=seed))
    assert read_files(tmp_path / "same_seed") == read_files(tmp_path / "first")
    assert read_files(tmp_path / "other_seed") != read_files(tmp_path / "first")


@pytest.mark.parametrize(
    ("player_count", "day_count", "item_count"), [(1, 1, 12), (3, 20, None), (40, 2, 5000)]
)
def test_simulate_writes_valid_game_with_every_player(
    tmp_path, player_count, day_count, item_count
):
    scenario = Scenario(players=player_count, days=day_count, items=item_count, lift=0.1)
    game = load_game(simulate(tmp_path, scenario))
    assert list(game.tasks) == ["download", "category", "play", "friend", "buy"]
    connection = load_database(tmp_path)
    assert fetch_scalar(connection, "SELECT count(DISTINCT player_id) FROM logs") == player_count


@pytest.mark.parametrize("name", ["game.yaml", "items.csv", "logs", "warehouse"])
def test_simulate_does_not_overwrite_existing_path(tmp_path, name):
    (tmp_path / name).write_text("existing content")
    with pytest.raises(InputError, match=f"{name} exists"):
        simulate(tmp_path, Scenario(players=5, days=2))
    assert list(read_files(tmp_path).values()) == [b"existing content"]


def test_simulate_ends_logs_on_last_day(database):
    assert fetch_scalar(database, "SELECT max(ts)::DATE FROM logs") == date(2024, 3, 31)


@pytest.mark.parametrize("sql", VIOLATION_QUERIES.values(), ids=VIOLATION_QUERIES)
def test_simulate_writes_no_inconsistent_events(database, sql):
    assert fetch_scalar(database, f"SELECT count(*) FROM ({sql})") == 0


def test_simulate_makes_next_download_partly_predictable(database):
    sql = """
        WITH transitions AS (
            SELECT item_id, lead(item_id) OVER (PARTITION BY player_id ORDER BY ts) AS next_id
            FROM logs WHERE event = 'download' QUALIFY next_id NOTNULL
        ),
        predictions AS (SELECT item_id, mode(next_id) AS predicted_id FROM transitions GROUP BY 1)
        SELECT avg((next_id = predicted_id)::INT) FROM transitions JOIN predictions USING (item_id)
    """
    accuracy = fetch_scalar(database, sql)
    assert 0.1 < accuracy < 0.5


def test_simulate_correlates_genres_of_friends(database):
    sql = """
        WITH genres AS (SELECT player_id, mode(category) AS genre FROM logs GROUP BY 1)
        SELECT avg((player.genre = friend.genre)::INT)
        FROM logs
        JOIN genres player USING (player_id)
        JOIN genres friend ON friend.player_id = friend_id
    """
    same_genre_share = fetch_scalar(database, sql)
    assert same_genre_share > 1.5 / len(GENRES)


def test_simulate_churns_some_players(database):
    sql = """
        SELECT avg((last_ts < '2024-03-17')::INT)
        FROM (SELECT max(ts) AS last_ts FROM logs GROUP BY player_id)
    """
    churned_share = fetch_scalar(database, sql)
    assert 0.1 < churned_share < 0.6


def test_simulate_makes_minority_of_players_pay(database):
    sql = "SELECT count(DISTINCT player_id) FROM logs WHERE amount > 0"
    payer_share = fetch_scalar(database, sql) / PLAYER_COUNT
    assert 0.05 < payer_share < 0.3
