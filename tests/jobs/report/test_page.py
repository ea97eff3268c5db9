import os
import shutil
import subprocess
from datetime import UTC, datetime
from html.parser import HTMLParser
from pathlib import Path

import pytest

from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_jobs.report import get_report_path, write_report
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.journal import StepAttempt
from m3rec_schemas.errors import InputError
from m3rec_schemas.tables.groups import PLAYER_GROUPS
from m3rec_schemas.tables.recommendations import METRICS
from tests.support.published_game import ITEM_NAMES, TASK


class ParsedPage(HTMLParser):
    """The tags, URLs and text nodes of an HTML document."""

    def __init__(self, html):
        super().__init__()
        self.tags = set()
        self.urls = []
        self.texts_by_tag = {}
        self.feed(html)
        self.full_text = " ".join(text for texts in self.texts_by_tag.values() for text in texts)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        if data.strip():
            self.texts_by_tag.setdefault(self.lasttag, []).append(data.strip())


def write_and_parse_report(context, failure=None):
    return ParsedPage(write_report(context, failure).read_text())


def load_in_chromium(path, profile_directory):
    """Return the DOM of the file at `path` after headless Chromium has loaded it."""
    command = [
        "chromium",
        "--headless",
        "--no-first-run",
        "--dump-dom",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
        "--disable-background-networking",
        "--disable-component-update",
        f"--user-data-dir={profile_directory}",
    ]
    if os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium does not start as root without it
    process = subprocess.run([*command, path.as_uri()], capture_output=True, text=True, timeout=120)
    return ParsedPage(process.stdout)


def test_report_of_a_full_run_has_all_panels(finished_run):
    page = ParsedPage(get_report_path(finished_run).read_text())
    expected_titles = {
        *finished_run.game.tasks,
        "Model selection",
        "Coverage",
        "Events per day",
        "Traits by group",
        "Profiles",
        "Probability by player and item: trees",
        "Accuracy at the top 1 / 2 / 3",
        "Calibration",
        "Feature importances",
        "Seconds per step",
    }
    assert page.texts_by_tag["strong"][0].startswith("Published: the lists for")
    assert expected_titles <= set(page.texts_by_tag["h3"])
    assert page.texts_by_tag["b"][0] == f"{len(finished_run.read_table(PLAYER_GROUPS)):,}"


def test_report_alerts_on_an_accuracy_drop(published_game):
    page = write_and_parse_report(published_game.last_published_run)
    expected_alert = f"{TASK}: NDCG fell to 0.200, from a mean of 0.500 in recent runs."
    assert page.texts_by_tag["li"] == [expected_alert]


def test_report_states_no_alerts_and_that_a_backfill_is_not_the_latest_run(unpublished_game):
    latest_page = write_and_parse_report(unpublished_game.publish_run(9, {"p": "a"}))
    assert "There are no alerts" in latest_page.full_text
    backfill_page = write_and_parse_report(unpublished_game.publish_run(8, {"p": "a"}))
    assert "The later run of 2024-03-09 stays live" in backfill_page.full_text


def test_report_of_a_failed_run_needs_no_run_directory(unpublished_game):
    run_date = unpublished_game.create_run(1, {}).run_date
    context = RunContext(unpublished_game.config, run_date, "no-directory")

    page = write_and_parse_report(context, failure="no logs")

    assert page.texts_by_tag["strong"] == [
        "The run failed, and nothing was published. No lists are live."
    ]
    assert page.texts_by_tag["li"] == ["no logs"]


def test_report_of_a_failed_run_tolerates_a_truncated_table(unpublished_game):
    unpublished_game.publish_run(1, {"p": "a"})
    context = unpublished_game.create_run(2, {"p": "a"})
    context.list_table_files(METRICS)[0].write_bytes(b"PAR1")
    StepAttempt(step="rank", started_at=datetime.now(UTC), error="disk full").save_to_run(context)

    page = write_and_parse_report(context, failure="disk full")

    assert page.texts_by_tag["strong"] == [
        "The run failed in rank, and nothing was published. The run of 2024-03-01 is still live."
    ]
    assert page.texts_by_tag["li"][0] == "disk full"
    assert "Groups" in page.texts_by_tag["h2"]


def test_report_shows_the_data_section_first_after_failed_checks(unpublished_game):
    config = unpublished_game.config
    log_directory = Path(config.logs)
    log_directory.mkdir()
    lines = ["ts,player_id,event,item_id", "2024-03-02T10:00:00,p,buy,a", *["soon,p,buy,a"] * 20]
    (log_directory / "day.csv").write_text("\n".join(lines) + "\n")
    unpublished_game.publish_run(1, {"p": "a"})

    with pytest.raises(InputError, match="quarantined"):
        run_pipeline(config, "2024-03-02")

    (report_path,) = Path(config.warehouse, "reports").iterdir()
    page = ParsedPage(report_path.read_text())
    assert page.texts_by_tag["strong"][0].startswith("The run failed in ingest")
    assert page.texts_by_tag["h2"][0] == "Data"
    assert {"Checks that did not pass", "Quarantined rows"} <= set(page.texts_by_tag["h3"])
    assert page.texts_by_tag["b"][-1] == "20"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_report_escapes_names_and_fetches_nothing_in_a_browser(published_game, tmp_path):
    page = load_in_chromium(write_report(published_game.last_published_run), tmp_path)
    assert page.texts_by_tag["h1"] == [published_game.config.game]
    assert ITEM_NAMES["a"] in page.texts_by_tag["th"]
    assert "svg" in page.tags
    assert not page.tags & {"script", "img", "link", "iframe"}
    assert all(url.startswith("#") for url in page.urls)
