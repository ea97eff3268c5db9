import subprocess
import sys

import pytest

from m3rec_jobs.orchestration.runner import resume_run, run_pipeline, start_run
from m3rec_jobs.steps import STEP_NAMES
from m3rec_schemas.errors import InputError
from tests.support.stub_pipeline import make_march_date, pop_executed_steps, write_game


def test_step_modules_import_silently_without_main_script():
    program = "import m3rec_jobs.steps.ingest, m3rec_jobs.steps.check; print('imported')"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert result.stderr == ""


def test_run_steps_runs_single_steps_only_in_dependency_order(stub_game, invoke_cli):
    def invoke_steps(*step_names):
        return invoke_cli("run", "--date=2024-03-01", *(f"--step={name}" for name in step_names))

    with pytest.raises(InputError, match="no step 'scoring'"):
        invoke_steps("scoring")
    with pytest.raises(InputError, match="no run of 2024-03-01 has started"):
        invoke_steps("score")
    with pytest.raises(InputError, match="publish depends on check"):
        invoke_steps("ingest", "publish")
    for step_name in STEP_NAMES[1:]:
        assert invoke_steps(step_name).exit_code == 0
    assert pop_executed_steps(stub_game) == list(STEP_NAMES)
    assert invoke_cli("status").exit_code == 0


def test_resume_run_restores_context_unless_settings_changed(stub_game, tmp_path):
    run_pipeline(stub_game, make_march_date(1))
    context = start_run(stub_game, make_march_date(2))
    assert resume_run(stub_game, context.run_date, context.run_id) == context
    changed_game = write_game(tmp_path, "top_k: 3")
    with pytest.raises(InputError, match="the game file has changed"):
        resume_run(changed_game, context.run_date, context.run_id)
