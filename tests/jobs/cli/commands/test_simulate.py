def test_simulate_command_prints_game_file_or_date_error(tmp_path, run_cli):
    command = ("simulate", tmp_path, "--players", 5, "--days", 3)

    _, error_message = run_cli(*command, "--last-day", "0001-01-01")
    assert "between 1990 and 2099" in error_message

    output, _ = run_cli(*command, "--last-day", "2024-03-01")
    assert output == f"{tmp_path / 'game.yaml'}\n"
    log_dates = sorted(path.name for path in (tmp_path / "logs").iterdir())
    assert set(log_dates) <= {"2024-02-28", "2024-02-29", "2024-03-01"}
    assert log_dates[0] == "2024-02-28"
