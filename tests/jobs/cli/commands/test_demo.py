from m3rec_jobs.cli.commands.demo import print_results

TABLE_HEADER_LINES = 2


def test_print_results_shows_lists_groups_and_backtest(finished_run, capsys):
    print_results(finished_run.game)
    tables = capsys.readouterr().out.split("\n\n")[1::2]  # titles and tables alternate
    row_counts = [len(table.splitlines()) - TABLE_HEADER_LINES for table in tables]
    assert row_counts == [5 * 3, 3, 5]  # 5 tasks with 3 ranks each, 3 groups, 5 tasks
