import pyarrow as pa
from great_expectations.expectations import ExpectColumnValuesToNotBeNull

from m3rec_jobs.validation.suites import validate_batches


def test_validate_batches_fails_expectation_that_raises_despite_warning_severity():
    expectation = ExpectColumnValuesToNotBeNull(
        column="absent", description="x", severity="warning"
    )
    (result,) = validate_batches([expectation], [pa.table({"a": [1]})])
    assert result.status == "failed"
    assert "absent" in result.error
