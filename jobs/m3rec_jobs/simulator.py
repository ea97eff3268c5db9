"""Write a simulated game in m3rec's input format: daily logs, a catalog and a game file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from m3rec_core.data.arrays import Floats, Ints
from m3rec_core.experiments.assignment import assign_arms
from m3rec_core.simulation.behavior import EVENT_NAMES, Simulation
from m3rec_core.simulation.items import CATEGORIES, GENRES, MAX_DAY, SimulatedItems
from m3rec_schemas.errors import InputError

GAME_FILE_TEXT = """\
game: cube
logs: logs
catalog: items.csv
warehouse: warehouse
tasks:
  download: {events: [download], predicts: item, repeats: false}
  category: {events: [download], predicts: category, repeats: true}
  play: {events: [play], predicts: item, repeats: true}
  friend: {events: [friend], predicts: player, repeats: false}
  buy: {events: [purchase], predicts: item, repeats: true}
purchases: {task: buy}
series: {playtime: sum, level: last}
"""
EXPERIMENT_TEMPLATE = """\
experiments:
  {name}:
    from: {start_date}
    until: {end_date}
    arms:
      control: {{model: popular}}
      treatment: {{model: best}}
"""
EXPERIMENT_NAME = "shelf"
EXPERIMENT_SIMULATED_DAYS = 14
EXPERIMENT_REMAINING_DAYS = 7
"""The experiment ends this many days after the last simulated day."""

MIN_YEAR = 1990
MAX_YEAR = 2099
PLAYERS_PER_ITEM = 50
MIN_DEFAULT_ITEMS = 200
MAX_DEFAULT_ITEMS = 20_000

_ADJECTIVES = ("Amber", "Brave", "Cosmic", "Frozen", "Golden", "Hidden", "Neon", "Rusty", "Wild")
_MAP_NOUNS = ("Canyon", "Castle", "Forest", "Harbour", "Island", "Maze", "Tower")


@dataclass(frozen=True)
class Scenario:
    """The parameters of a simulated game. Equal scenarios produce identical files."""

    players: int
    """The number of players."""
    days: int
    """The number of days, which end on `last_day`."""
    seed: int = 0
    items: int | None = None
    """The number of items. The default is `players` / 50, clipped to 200 to 20,000."""
    last_day: date = date(2024, 3, 31)
    lift: float | None = None
    """The relative increase in the treatment arm's click probability. None: no experiment."""

    def __post_init__(self) -> None:
        max_days = (self.last_day - date(MIN_YEAR, 1, 1)).days + 1
        if self.last_day.year > MAX_YEAR or self.days > max_days:
            raise InputError(
                f"the {self.days} simulated days that end on {self.last_day} must be between "
                f"{MIN_YEAR} and {MAX_YEAR}"
            )

    @property
    def dates(self) -> list[date]:
        """The simulated dates, oldest first."""
        return [self.last_day - timedelta(days=age) for age in reversed(range(self.days))]

    @property
    def item_count(self) -> int:
        """The value of `items`, or its default."""
        default_count = max(self.players // PLAYERS_PER_ITEM, MIN_DEFAULT_ITEMS)
        return self.items or min(default_count, MAX_DEFAULT_ITEMS)

    @property
    def experiment_start_date(self) -> date:
        """The first date of the experiment that `lift` adds."""
        return self.dates[-EXPERIMENT_SIMULATED_DAYS:][0]


def simulate(
    directory: Path,
    scenario: Scenario,
    track_progress: Callable[[list[date]], Iterable[date]] = iter,
) -> Path:
    """Write the game of `scenario` to `directory`, and return the path of its game file.

    `track_progress` wraps the iteration over the dates, for example in a progress bar. No existing
    file is overwritten: a conflicting path raises `InputError`.
    """
    _create_output_directory(directory)
    simulation = Simulation(scenario.players, scenario.item_count, scenario.days, scenario.seed)
    dates = scenario.dates
    player_ids = _format_ids("p", np.arange(scenario.players))
    catalog = _build_catalog_table(simulation.items, player_ids, first_date=dates[0])
    pyarrow.csv.write_csv(catalog, directory / "items.csv")

    click_multipliers = _compute_click_multipliers(player_ids, scenario.lift)
    experiment_start_date = scenario.experiment_start_date
    for day, log_date in enumerate(track_progress(dates)):
        batches = simulation.simulate_day(
            day,
            is_weekend=log_date.weekday() >= 5,
            click_multipliers=click_multipliers if log_date >= experiment_start_date else None,
        )
        for batch_index, events in enumerate(batches):
            path = directory / "logs" / str(log_date) / f"events-{batch_index}.parquet"
            path.parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(_build_log_table(events, log_date, player_ids, catalog), path)

    # The game file is written last, so that its presence implies complete logs.
    game_file = directory / "game.yaml"
    game_file.write_text(_format_game_file(scenario))
    return game_file


def _create_output_directory(directory: Path) -> None:
    for name in ("game.yaml", "items.csv", "logs", "warehouse"):
        path = directory / name
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists already; choose another output directory")
    try:
        (directory / "logs").mkdir(parents=True)
    except OSError as error:
        raise InputError(f"cannot write to {directory}: {error.strerror}") from None


def _compute_click_multipliers(player_ids: pa.Array, lift: float | None) -> Floats | None:
    """Return [players] factors: 1 in the control arm, and 1 + `lift` in the treatment arm."""
    if lift is None:
        return None
    return 1 + lift * assign_arms(player_ids.to_pylist(), EXPERIMENT_NAME, [1, 1])


def _format_game_file(scenario: Scenario) -> str:
    if scenario.lift is None:
        return GAME_FILE_TEXT
    return GAME_FILE_TEXT + EXPERIMENT_TEMPLATE.format(
        name=EXPERIMENT_NAME,
        start_date=scenario.experiment_start_date,
        end_date=scenario.last_day + timedelta(days=EXPERIMENT_REMAINING_DAYS),
    )


def _build_catalog_table(items: SimulatedItems, player_ids: pa.Array, first_date: date) -> pa.Table:
    names = [_format_item_name(item, category) for item, category in enumerate(items.category)]
    day_zero = np.datetime64(first_date)
    return pa.table(
        {
            "item_id": _format_ids("i", np.arange(len(names))),
            "category": pa.array(CATEGORIES).take(items.category),
            "name": names,
            "price": items.price,
            "creator_id": player_ids.take(_mask_negatives(items.creator)),
            "available_from": day_zero + items.release_day,
            "available_until": pa.array(day_zero + items.last_day, mask=items.last_day == MAX_DAY),
        }
    )


def _format_item_name(item: int, category: int) -> str:
    adjective = _ADJECTIVES[item % len(_ADJECTIVES)]
    is_map = category < len(GENRES)
    noun = _MAP_NOUNS[item % len(_MAP_NOUNS)] if is_map else CATEGORIES[category].title()
    return f"{adjective} {noun} {item}"


def _build_log_table(
    events: np.ndarray, log_date: date, player_ids: pa.Array, catalog: pa.Table
) -> pa.Table:
    """Convert a batch of `events` from `Simulation.simulate_day` to the rows of a log file."""
    timestamps = np.datetime64(log_date, "us") + events["second"].astype("timedelta64[s]")
    items = catalog.select(["item_id", "category", "price"]).take(_mask_negatives(events["item"]))
    quantity = _mask_negatives(events["quantity"])
    amount_cents = pc.round(pc.multiply(pc.multiply(items["price"], 100), quantity))
    return pa.table(
        {
            "ts": pa.array(timestamps).cast(pa.timestamp("us", "UTC")),
            "player_id": player_ids.take(events["player"]),
            "event": pa.array(EVENT_NAMES).take(events["event"]),
            "item_id": items["item_id"],
            "friend_id": player_ids.take(_mask_negatives(events["friend"])),
            "category": items["category"],
            "quantity": quantity,
            "amount": pc.divide(amount_cents, 100),
            "playtime": _mask_negatives(events["playtime"]),
            "level": _mask_negatives(events["level"]),
        }
    )


def _format_ids(prefix: str, indices: Ints) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(indices).cast(pa.string()), "")


def _mask_negatives(values: Ints | Floats) -> pa.Array:
    """Return `values` as an Arrow array, with null in place of each negative value."""
    return pa.array(values, mask=values < 0)
