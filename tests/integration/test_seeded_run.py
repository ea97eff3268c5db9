"""Compare a seeded run's published tables with stored values.

Training amplifies rounding differences, so trained models reproduce bit for bit only with the same
CPU, thread count and numerical libraries. The exact test runs on the platform that recorded the
values; the other tests run everywhere. After an intended change of results, record new values:

    UPDATE_EXPECTED=1 pytest tests/integration/test_seeded_run.py
"""

import json
import os
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
import torch

from m3rec_schemas.tables.groups import GROUP_PROFILES, PLAYER_GROUPS
from m3rec_schemas.tables.published import PUBLISHED
from m3rec_schemas.tables.purchases import PURCHASE_PROBABILITIES
from m3rec_schemas.tables.recommendations import (
    DEFAULT_RECOMMENDATIONS,
    GROUP_RECOMMENDATIONS,
    METRICS,
    PLAYER_RECOMMENDATIONS,
)
from tests.support.published_tables import read_published_table

EXPECTED_DIRECTORY = Path(__file__).with_name("seeded_run")
PLATFORM_FILE = EXPECTED_DIRECTORY / "platform.json"
NUMERICAL_LIBRARIES = ("lightgbm", "numba", "numpy", "scikit-learn", "scipy", "torch")
BASELINE_MODELS = ["popular", "history", "own_rates"]


def describe_platform():
    return {
        "cpu": dict(torch.cpu.get_capabilities()),
        "thread_count": torch.get_num_threads(),
        "libraries": {name: version(name) for name in NUMERICAL_LIBRARIES},
    }


def read_expected(contract):
    return pd.read_parquet(EXPECTED_DIRECTORY / f"{contract.name}.parquet")


@pytest.fixture(scope="module")
def tables(finished_run):
    tables = {contract: read_published_table(finished_run.game, contract) for contract in PUBLISHED}
    if os.environ.get("UPDATE_EXPECTED"):
        for contract, rows in tables.items():
            rows.to_parquet(EXPECTED_DIRECTORY / f"{contract.name}.parquet", compression="zstd")
        PLATFORM_FILE.write_text(json.dumps(describe_platform(), indent=1, sort_keys=True) + "\n")
    return tables


@pytest.mark.parametrize("contract", PUBLISHED, ids=lambda contract: contract.name)
def test_run_reproduces_stored_table_exactly(tables, contract):
    if json.loads(PLATFORM_FILE.read_text()) != describe_platform():
        pytest.skip(f"this platform differs from {PLATFORM_FILE}")
    pd.testing.assert_frame_equal(tables[contract], read_expected(contract), check_exact=True)


@pytest.mark.parametrize(
    "contract",
    [DEFAULT_RECOMMENDATIONS, PLAYER_GROUPS, GROUP_PROFILES],
    ids=lambda contract: contract.name,
)
def test_run_reproduces_untrained_table(tables, contract):
    pd.testing.assert_frame_equal(tables[contract], read_expected(contract))


@pytest.mark.parametrize(
    ("contract", "min_overlap"),
    [(PLAYER_RECOMMENDATIONS, 0.9), (GROUP_RECOMMENDATIONS, 0.9), (PURCHASE_PROBABILITIES, 0.99)],
    ids=lambda value: getattr(value, "name", None),
)
def test_run_lists_the_stored_targets(tables, contract, min_overlap):
    actual = tables[contract]
    expected = read_expected(contract)
    assert len(actual) == len(expected)
    entry_key = list(contract.keys[-1])
    assert len(actual.merge(expected, on=entry_key)) >= min_overlap * len(expected)


def test_run_reproduces_stored_metrics(tables):
    actual = tables[METRICS]
    expected = read_expected(METRICS)
    is_baseline = expected.model.isin(BASELINE_MODELS)
    pd.testing.assert_frame_equal(actual[is_baseline], expected[is_baseline], atol=1e-4)
    is_headline = (expected.metric == "ndcg") & (expected.k == 10) & (expected.segment == "all")
    pd.testing.assert_frame_equal(actual[is_headline], expected[is_headline], atol=0.03)
