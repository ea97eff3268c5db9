from m3rec_jobs.orchestration.runner import run_pipeline, start_run
from tests.support.stub_pipeline import make_march_date, write_game


def get_parent_and_previous_days(context):
    """Return the days of the month of the parent and previous runs, with None for a missing run."""
    return tuple(run.run_date.day if run else None for run in (context.parent, context.previous))


def test_parent_run_is_earlier_compatible_and_dropped_after_fresh_every(stub_game, tmp_path):
    game = write_game(tmp_path, "schedule: {fresh_every: 3}")
    assert get_parent_and_previous_days(run_pipeline(game, make_march_date(9))) == (None, None)
    days = [
        get_parent_and_previous_days(run_pipeline(game, make_march_date(day)))
        for day in range(1, 6)
    ]
    assert days == [(None, None), (1, 1), (2, 2), (None, 3), (4, 4)]

    assert get_parent_and_previous_days(start_run(game, make_march_date(6), fresh=True)) == (
        None,
        None,
    )
    compatible_game = write_game(tmp_path, "top_k: 3")
    assert get_parent_and_previous_days(start_run(compatible_game, make_march_date(6))) == (5, 5)
    incompatible_game = write_game(tmp_path, "groups: {count: 3}")
    assert get_parent_and_previous_days(start_run(incompatible_game, make_march_date(6))) == (
        None,
        None,
    )
