"""Inferring the `columns` setting."""

import pytest

from m3rec_jobs.ingestion.config_inference.columns import infer_columns
from m3rec_jobs.ingestion.config_inference.samples import sample_file
from m3rec_jobs.ingestion.files import find_files
from tests.support.vendor_samples import PRESET_BY_SAMPLE, SAMPLES_DIRECTORY


@pytest.mark.parametrize("sample_name", PRESET_BY_SAMPLE)
def test_infer_columns_recognizes_vendor_export(sample_name):
    files = find_files(str(SAMPLES_DIRECTORY / sample_name))
    samples_by_file = {file: sample_file(file, "utf-8") for file in files}
    inferred = infer_columns(samples_by_file, overrides={})
    assert inferred.columns == PRESET_BY_SAMPLE[sample_name].columns
