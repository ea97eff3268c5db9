"""Cache the paying players of each shard, so that minibatches do not read the other players."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from upath import UPath

from m3rec_core.data.arrays import Ints
from m3rec_core.data.time_series import DailySeries, GroupAssignments, Sequences
from m3rec_core.players import Players
from m3rec_jobs.datasets.shards import ShardReader
from m3rec_jobs.models.purchases.config import get_purchase_config
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.executors import map_shards
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.storage.files import remove_directory
from m3rec_jobs.storage.serialization import load_record, save_record
from m3rec_schemas.tables.intermediate import DAILY

MAX_DAILY_ENTRIES = 10_000_000
"""Reading stops once the payers have this many daily values, which bounds long histories."""
SAMPLE_PAYER_COUNT = 30_000
"""The driver computes the item priors, the stackers and the backtest on about this many payers."""


@dataclass(frozen=True)
class PayerShard:
    """The fields of `Players` that the purchase models read, for the payers of one shard."""

    player: Ints  # [payers]: an index into the player vocabulary
    first_day: Ints  # [payers]
    purchases: Sequences
    daily: DailySeries

    def to_players(self, task: str, cutoff_day: int) -> Players:
        """Return the payers at `cutoff_day`, with their purchases as the only task, `task`."""
        return Players(
            cutoff_day=cutoff_day,
            player=self.player,
            first_day=self.first_day,
            tasks={task: self.purchases},
            received={},
            blocks=Sequences.create_empty(len(self.player)),
            daily=self.daily,
            memberships=GroupAssignments.create_empty(len(self.player)),
        )


@contextmanager
def cache_payers(context: RunContext) -> Iterator[None]:
    """Write each shard's payers to the run directory of `context`, and remove them on exit.

    `read_payers` works inside this block, on the driver and on the executors.
    """
    directory = _get_cache_directory(context)
    directory.mkdir(exist_ok=True)
    try:
        map_shards(context, _write_payer_shard)
        yield
    finally:
        remove_directory(directory)


def read_payers(
    context: RunContext, shards: Iterable[int], cutoff_day: int, requested_count: int
) -> Players:
    """Return players with a purchase on or before `cutoff_day`, with their history up to it.

    It reads whole `shards` of `context`, in order, until it has at least `requested_count` payers
    or `MAX_DAILY_ENTRIES` daily values.
    """
    task = get_purchase_config(context).task
    batches = []
    payer_count = 0
    entry_count = 0
    for shard in shards:
        payer_shard = load_record(_get_shard_path(context, shard), PayerShard)
        players = payer_shard.to_players(task, context.run_day).select_until(cutoff_day)
        payers = _select_payers(players, task)
        batches.append(payers)
        payer_count += len(payers)
        entry_count += len(payers.daily.day)
        if payer_count >= requested_count or entry_count >= MAX_DAILY_ENTRIES:
            break
    return Players.concat(batches)


def read_payer_sample(context: RunContext) -> Players:
    """Return up to about `SAMPLE_PAYER_COUNT` payers of `context`, with their whole history."""
    shards = range(RunPlan.load_from_run(context).shard_count)
    return read_payers(context, shards, context.run_day, SAMPLE_PAYER_COUNT)


def _write_payer_shard(context: RunContext, shard: int) -> None:
    task = get_purchase_config(context).task
    payers = _select_payers(ShardReader(context, DAILY)[shard], task)
    payer_shard = PayerShard(payers.player, payers.first_day, payers.tasks[task], payers.daily)
    save_record(_get_shard_path(context, shard), payer_shard)


def _select_payers(players: Players, task: str) -> Players:
    return players.take_rows(np.flatnonzero(players.tasks[task].lengths))


def _get_cache_directory(context: RunContext) -> UPath:
    return context.directory / "payers"


def _get_shard_path(context: RunContext, shard: int) -> UPath:
    return _get_cache_directory(context) / f"{shard}.safetensors"
