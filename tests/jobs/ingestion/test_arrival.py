from m3rec_jobs.ingestion.arrival import have_logs_arrived
from tests.support.log_history import FRIDAY, make_purchases


def test_have_logs_arrived_without_marker_requires_file_modified_after_day(log_directory):
    path = log_directory.write_file("a.jsonl", make_purchases(FRIDAY))
    game = log_directory.start_run(FRIDAY).game
    assert not have_logs_arrived(game, FRIDAY)
    path.touch()
    assert have_logs_arrived(game, FRIDAY)
