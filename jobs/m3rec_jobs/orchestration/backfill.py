"""Run a range of dates in ascending order, so that each run warm-starts from the one before."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

from upath import UPath

from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_jobs.publishing.runs import filter_live_runs, load_runs
from m3rec_jobs.storage.files import write_atomically
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig


@dataclass(frozen=True)
class BackfillEntry:
    """One date of a backfill's plan."""

    run_date: date
    is_published: bool
    """Whether the date is skipped, because it has a live run that this backfill need not redo."""
    retrain: bool


@dataclass(frozen=True)
class Backfill:
    """A resumable backfill of the dates from `first_date` to `last_date` inclusive."""

    game: GameConfig
    first_date: date
    last_date: date
    redo: bool = False
    """Whether to rerun the dates that were published before the backfill started."""
    retrain_every_days: int = 1
    """The interval between training runs. The runs in between only score."""

    def build_plan(self) -> list[BackfillEntry]:
        """Return an entry for each date in the range, in ascending order."""
        if self.first_date > self.last_date:
            raise InputError(f"--from ({self.first_date}) is after --to ({self.last_date})")
        published_dates = self._load_published_dates()
        entries = []
        for day_offset in range((self.last_date - self.first_date).days + 1):
            run_date = self.first_date + timedelta(days=day_offset)
            entries.append(
                BackfillEntry(
                    run_date=run_date,
                    is_published=run_date in published_dates,
                    retrain=day_offset % self.retrain_every_days == 0,
                )
            )
        return entries

    def run(self) -> list[date]:
        """Run the pipeline for each date that is not published yet, and return those dates."""
        pending_entries = [entry for entry in self.build_plan() if not entry.is_published]
        if self.redo:
            write_atomically(self._redo_marker_path, self._load_redo_start().isoformat().encode())
        for entry in pending_entries:
            run_pipeline(self.game, entry.run_date, retrain=entry.retrain)
        self._redo_marker_path.unlink(missing_ok=True)
        return [entry.run_date for entry in pending_entries]

    def _load_published_dates(self) -> set[date]:
        """Return the dates with a live run. With `redo`, only those that the redo has published."""
        threshold = self._load_redo_start() if self.redo else datetime.min.replace(tzinfo=UTC)
        live_runs = filter_live_runs(load_runs(Warehouse.from_game(self.game)))
        return {run.run_date for run in live_runs if run.published_at > threshold}

    @property
    def _redo_marker_path(self) -> UPath:
        """The file with a redo's start time, so that a resumed redo skips the dates it has done."""
        runs_directory = Warehouse.from_game(self.game).runs_directory
        return runs_directory / f"redo-{self.first_date}-{self.last_date}"

    def _load_redo_start(self) -> datetime:
        """Return the start time of an interrupted redo of this range, or else the current time."""
        if self._redo_marker_path.exists():
            return datetime.fromisoformat(self._redo_marker_path.read_text())
        return datetime.now(UTC)
