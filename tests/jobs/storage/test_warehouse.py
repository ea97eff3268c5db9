import json

import pytest

from m3rec_jobs.orchestration.runner import run_pipeline
from m3rec_jobs.storage.warehouse import Warehouse
from m3rec_schemas.errors import InputError
from tests.support.stub_pipeline import make_march_date


@pytest.mark.parametrize(
    ("location", "error_type", "message"),
    [("s4://stub", InputError, "cannot use"), ("game.yaml/stub", OSError, "cannot write to")],
)
def test_warehouse_error_names_unusable_location(
    stub_game, tmp_path, monkeypatch, location, error_type, message
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(error_type, match=f"{message} the warehouse {location}"):
        run_pipeline(stub_game.model_copy(update={"warehouse": location}), make_march_date(1))


@pytest.mark.parametrize(
    ("overrides", "message"), [({"format": 99}, "upgrade m3rec"), ({"game": "x"}, "game 'x'")]
)
@pytest.mark.parametrize("command", ["run", "status", "rollback"])
def test_warehouse_rejects_newer_format_or_other_game(
    stub_game, invoke_cli, command, overrides, message
):
    metadata = {"format": 1, "game": stub_game.game} | overrides
    (Warehouse.get_or_create(stub_game).root / "warehouse.json").write_text(json.dumps(metadata))
    with pytest.raises(InputError, match=message):
        invoke_cli(command)
