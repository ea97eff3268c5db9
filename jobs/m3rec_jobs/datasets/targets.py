"""Load a run's vocabularies and catalogs."""

import pyarrow as pa
import pyarrow.compute as pc

from m3rec_core.data.arrays import Floats
from m3rec_core.data.catalog import Catalog
from m3rec_core.data.vocabulary import Vocabulary
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.config.tasks import TARGET_TYPES, TargetType
from m3rec_schemas.tables.intermediate import TARGETS
from m3rec_schemas.tables.logs import CATALOG


def load_vocabularies(context: RunContext) -> dict[TargetType, Vocabulary]:
    """Return the vocabulary of each target type in the run `context`."""
    targets = _read_targets(context, context.run_day)
    return {target_type: _build_vocabulary(rows) for target_type, rows in targets.items()}


def load_catalogs(context: RunContext, cutoff_day: int) -> dict[TargetType, Catalog]:
    """Return the attributes of the targets that are known on `cutoff_day`, by target type."""
    targets = _read_targets(context, cutoff_day)
    catalogs = {
        target_type: Catalog.from_release_days(_to_floats(rows["release_day"]))
        for target_type, rows in targets.items()
    }
    items = targets["item"]
    catalog_rows = context.read_table(CATALOG)
    # In vocabulary order, with a row of nulls for an item that the catalog lacks.
    item_rows = catalog_rows.take(
        pc.index_in(items["target_id"], catalog_rows["item_id"].combine_chunks())
    )
    categories = items["category"].combine_chunks().dictionary_encode()
    player_vocabulary = _build_vocabulary(targets["player"])
    catalogs["item"] = Catalog(
        is_listed=item_rows["item_id"].is_valid().to_numpy(),
        category=categories.indices.fill_null(-1).to_numpy(),
        creator=player_vocabulary.find_indices(item_rows["creator_id"].combine_chunks()),
        price=_to_floats(item_rows["price"]),
        release_day=catalogs["item"].release_day,
        available_from=_to_floats(item_rows["available_from"].cast(pa.int32())),
        available_until=_to_floats(item_rows["available_until"].cast(pa.int32())),
    )
    return catalogs


def _read_targets(context: RunContext, cutoff_day: int) -> dict[TargetType, pa.Table]:
    rows = context.read_table(TARGETS).filter(pc.field("first_day") <= cutoff_day)
    return {
        target_type: rows.filter(pc.field("target_type") == target_type).sort_by("target")
        for target_type in TARGET_TYPES
    }


def _build_vocabulary(rows: pa.Table) -> Vocabulary:
    return Vocabulary(rows["target_id"].combine_chunks(), rows["first_day"].to_numpy())


def _to_floats(column: pa.ChunkedArray) -> Floats:
    return column.cast(pa.float64()).to_numpy()
