"""Save and load the `SeriesSchema`, which defines the series indices in a run's `daily` table."""

from pydantic import TypeAdapter
from upath import UPath

from m3rec_core.features.series import SeriesSchema
from m3rec_jobs.runs.context import RunContext

_SCHEMA_ADAPTER = TypeAdapter(SeriesSchema)


def save_series_schema(context: RunContext, series_schema: SeriesSchema) -> None:
    """Write `series_schema` to the run directory of `context`."""
    _get_schema_path(context).write_bytes(_SCHEMA_ADAPTER.dump_json(series_schema))


def load_series_schema(context: RunContext) -> SeriesSchema:
    """Read the schema that the `features` step of `context` saved."""
    return _SCHEMA_ADAPTER.validate_json(_get_schema_path(context).read_bytes())


def _get_schema_path(context: RunContext) -> UPath:
    return context.directory / "series.json"
