"""Sample exports of the analytics vendors for which `m3rec init` has presets."""

from pathlib import Path

from m3rec_jobs.ingestion.config_inference.presets import VENDOR_PRESETS

SAMPLES_DIRECTORY = Path(__file__).parents[1] / "jobs" / "ingestion" / "samples"
PRESET_BY_SAMPLE = dict(zip(["ga4", "playfab", "gameanalytics"], VENDOR_PRESETS, strict=True))
"""The preset for each subdirectory of `SAMPLES_DIRECTORY`."""
