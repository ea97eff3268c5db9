"""The tables that a query can reference."""

from m3rec_schemas.tables.logs import CATALOG, LOG_FILES, QUARANTINE
from m3rec_schemas.tables.published import PUBLISHED, RUNS

LATEST_SUFFIX = "_latest"

PARTITIONED_CONTRACTS = (*PUBLISHED, RUNS)
"""The tables that are partitioned by `run_date`.

Each has two views: `<name>` with every date, and `<name>_latest` with only the newest live run.
"""
UNPARTITIONED_CONTRACTS = (CATALOG, LOG_FILES, QUARANTINE)
QUERYABLE_CONTRACTS = (*PARTITIONED_CONTRACTS, *UNPARTITIONED_CONTRACTS)

CONTRACTS_BY_VIEW_NAME = {
    **{contract.name: contract for contract in QUERYABLE_CONTRACTS},
    **{contract.name + LATEST_SUFFIX: contract for contract in PARTITIONED_CONTRACTS},
}
