"""Build a game's DAG: a sensor that waits for the logs, then one task per step.

Each task imports the runner only when it executes, which keeps DAG parsing fast.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any

from airflow.sdk import (
    DAG,
    Asset,
    CronPartitionTimetable,
    Param,
    PokeReturnValue,
    get_current_context,
    task,
)
from airflow.sdk.exceptions import AirflowFailException
from upath import UPath

from m3rec_jobs.runs.dates import resolve_run_date
from m3rec_jobs.steps import STEPS, Step
from m3rec_schemas.errors import InputError
from m3rec_schemas.game import GameConfig, load_game
from m3rec_schemas.tables.published import PUBLISHED, RUNS

RETRY_ARGS: dict[str, Any] = {"retries": 2, "retry_delay": timedelta(minutes=5)}
POKE_INTERVAL_SECONDS = 300
MAX_DAG_NAME_LENGTH = 200
"""In characters, without the prefix of the DAG id."""

_game_file_by_dag_id: dict[str, Path] = {}


def nightly_dag(game_file: str | Path, on_failure: Callable | None = None, **dag_args: Any) -> DAG:
    """Return the DAG of `game_file` or, if that file is invalid, a DAG that fails with its error.

    Args:
        game_file: The path of the game file.
        on_failure: A notifier or callback, called when the last attempt of a task fails.
        dag_args: Further arguments for `DAG`.
    """
    dag_args["default_args"] = {
        "on_failure_callback": on_failure,
        **dag_args.get("default_args", {}),
    }
    try:
        game = load_game(game_file)
        assets = _create_assets(game)
        dag_id = dag_args.get("dag_id", _format_dag_id(game.game))
        _register_dag_id(dag_id, game_file, game)
    except (InputError, ValueError) as error:
        return _create_error_dag(game_file, str(error), dag_args)
    with DAG(**(_build_default_dag_args(game, dag_id) | dag_args)) as dag:
        _add_tasks(game, assets)
    return dag


def _register_dag_id(dag_id: str, game_file: str | Path, game: GameConfig) -> None:
    """Raise `InputError` if another game file has `dag_id`, which would fail the whole DAG file."""
    registered_file = _game_file_by_dag_id.setdefault(dag_id, Path(game_file))
    if registered_file != Path(game_file):
        raise InputError(
            f"{game_file}: the game name '{game.game}' is already used by {registered_file}"
        )


def _build_default_dag_args(game: GameConfig, dag_id: str) -> dict[str, Any]:
    start_time = game.schedule.at
    return {
        "dag_id": dag_id,
        "schedule": CronPartitionTimetable(
            f"{start_time.minute} {start_time.hour} * * *",
            timezone=game.timezone,
            run_offset=-1,  # the partition key is the previous day
            run_immediately=True,
            key_format="%Y-%m-%d",
        ),
        "catchup": False,
        "max_active_runs": 1,
        "params": {
            "date": Param(
                None,
                "The run date, as YYYY-MM-DD; by default the last complete game day.",
                type=["null", "string"],
            ),
            "fresh": Param(False, "Train from scratch, and assign new group ids.", type="boolean"),
        },
        "doc_md": files(__package__).joinpath("notes.md").read_text(),
        "tags": ["m3rec"],
    }


def _add_tasks(game: GameConfig, assets: list[Asset]) -> None:
    """Add all tasks to the current DAG. They receive the run date and the run id through XCom."""
    ingest_step, *later_steps = STEPS
    run_date_xcom = _add_sensor_task(game)
    run_id_xcom = _add_start_task(game, ingest_step, run_date_xcom)
    tasks = {ingest_step.name: run_id_xcom}
    for step in later_steps:
        outlets = assets if step.name == "publish" else []
        tasks[step.name] = _add_step_task(game, step, outlets, run_date_xcom, run_id_xcom)
        tasks[step.name].set_upstream([tasks[name] for name in step.dependencies])


def _add_sensor_task(game: GameConfig) -> Any:
    """Add the task that waits for the logs, and return its XCom: the run date as YYYY-MM-DD."""

    @task.sensor(
        mode="reschedule",
        poke_interval=POKE_INTERVAL_SECONDS,
        timeout=game.schedule.wait_hours * 3600,
        **RETRY_ARGS,
    )
    def wait_for_logs() -> PokeReturnValue:  # the function name is the task id
        from m3rec_jobs.ingestion.arrival import have_logs_arrived

        with _skip_retries_on_input_error():
            run_date = _resolve_dag_run_date(game)
            return PokeReturnValue(have_logs_arrived(game, run_date), str(run_date))

    return wait_for_logs()


def _resolve_dag_run_date(game: GameConfig) -> date:
    """Return the `date` parameter, else the partition key, else the last complete game day."""
    airflow_context = get_current_context()
    dag_run = airflow_context["dag_run"]
    requested_date = (
        airflow_context["params"]["date"]
        or dag_run.partition_key
        or resolve_run_date(game, now=dag_run.logical_date or dag_run.run_after)
    )
    return resolve_run_date(game, requested_date)  # rejects a day that has not ended yet


def _add_start_task(game: GameConfig, step: Step, run_date_xcom: Any) -> Any:
    """Add the task that starts the run with its first `step`, and return its XCom: the run id."""

    @_create_task_decorator(game, step)
    def execute_first_step(run_date: str) -> str:
        from m3rec_jobs.orchestration.runner import start_run

        with _skip_retries_on_input_error():
            return start_run(game, run_date, fresh=get_current_context()["params"]["fresh"]).run_id

    return execute_first_step(run_date_xcom)


def _add_step_task(
    game: GameConfig, step: Step, outlets: list[Asset], run_date_xcom: Any, run_id_xcom: Any
) -> Any:
    """Add and return the task that resumes the run, executes `step` and updates `outlets`."""

    # Airflow reserves the parameter name `run_id` for the id of the DAG run.
    @_create_task_decorator(game, step, outlets=outlets)
    def execute_step(run_date: str, m3rec_run_id: str) -> None:
        from m3rec_jobs.orchestration.runner import resume_run, run_step

        with _skip_retries_on_input_error():
            run_step(resume_run(game, date.fromisoformat(run_date), m3rec_run_id), step)
        # A manually triggered DAG run has no partition key, so the task sets it.
        for asset in outlets:
            get_current_context()["outlet_events"][asset].add_partitions(run_date)

    return execute_step(run_date_xcom, run_id_xcom)


def _create_task_decorator(game: GameConfig, step: Step, **task_args: Any) -> Callable:
    return task(
        task_id=step.name,
        doc_md=step.description,
        execution_timeout=timedelta(hours=game.schedule.step_hours),
        **RETRY_ARGS,
        **task_args,
    )


def _create_assets(game: GameConfig) -> list[Asset]:
    """Return an asset for each published table of `game`."""
    directory = UPath(game.warehouse) / "published"
    return [
        Asset(f"{_format_dag_id(game.game)}.{table.name}", uri=(directory / table.name).as_uri())
        for table in (*PUBLISHED, RUNS)
    ]


def _create_error_dag(game_file: str | Path, message: str, dag_args: dict[str, Any]) -> DAG:
    """Return a DAG that fails daily with `message`, because a missing DAG triggers no alert."""
    overrides: dict[str, Any] = {
        "dag_id": _format_dag_id(str(game_file), prefix="m3rec_broken_"),
        "schedule": CronPartitionTimetable("@daily", timezone="UTC", run_immediately=True),
        "catchup": False,
        "is_paused_upon_creation": False,
    }
    with DAG(**(dag_args | overrides)) as dag:

        @task
        def read_game_file() -> None:  # the function name is the task id
            raise AirflowFailException(message)

        read_game_file()
    return dag


def _format_dag_id(name: str, prefix: str = "m3rec_") -> str:
    return prefix + re.sub(r"[^\w-]+", "_", name)[-MAX_DAG_NAME_LENGTH:]


@contextmanager
def _skip_retries_on_input_error() -> Iterator[None]:
    """Convert an `InputError` to the exception that fails a task without further attempts."""
    try:
        yield
    except InputError as error:
        raise AirflowFailException(str(error)) from None
