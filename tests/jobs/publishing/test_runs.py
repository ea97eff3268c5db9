from m3rec_jobs.publishing.runs import RunRecord
from m3rec_schemas.tables.published import RUNS


def test_run_record_fields_match_runs_contract():
    assert list(RunRecord.model_fields) == RUNS.schema.names
