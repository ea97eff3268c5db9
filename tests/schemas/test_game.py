import pytest

from m3rec_schemas.errors import InputError
from m3rec_schemas.game import MAX_GAME_FILE_BYTES, load_game

MINIMAL_GAME_FILE = """\
game: cube
logs: logs
warehouse: out/../warehouse
tasks:
  buy: {events: [purchase, no], predicts: item, repeats: true}
  friend: {events: [friend], predicts: player, repeats: no}
"""


@pytest.fixture
def load_text(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "game.yaml").write_bytes(text.encode(encoding))
        return load_game(tmp_path / "game.yaml")

    return write_and_load


def test_load_game_resolves_paths_against_game_file(load_text, tmp_path):
    game = load_text(MINIMAL_GAME_FILE + "catalog: s3://bucket/items.csv")
    assert (game.logs, game.warehouse) == (str(tmp_path / "logs"), str(tmp_path / "warehouse"))
    assert game.catalog == "s3://bucket/items.csv"
    assert (game.main_task, game.top_k) == ("buy", 10)


def test_load_game_keeps_ids_and_events_as_strings(load_text):
    game = load_text(MINIMAL_GAME_FILE + "rules: {buy: {deny: [007, 1e5, 1_0, 12:30, true]}}")
    assert game.rules["buy"].deny == ("007", "1e5", "1_0", "12:30", "true")
    assert game.tasks["buy"].events == ("purchase", "no")
    assert game.tasks["friend"].repeats is False


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_load_game_reads_windows_encodings_and_line_endings(load_text, encoding):
    assert load_text(MINIMAL_GAME_FILE.replace("\n", "\r\n"), encoding) == load_text(
        MINIMAL_GAME_FILE
    )


@pytest.mark.parametrize(
    ("extra_yaml", "message"),
    [
        ("topk: 5", "unknown key 'topk'; did you mean 'top_k'"),
        ("groups: {cuont: 5}", "groups: unknown key 'cuont'; did you mean 'count'"),
        ("game: again", "'game' is set twice"),
        ("top_k: 0", "top_k: Input should be greater than or equal to 1"),
        ("purchases: {task: shop}", "'shop' is not one of the tasks: buy, friend"),
        ("purchases: {task: friend}", "must predict items"),
        ("publish: {model: trees}", "not among purchases.models"),
        ("rules: {friend: {per_category: 2}}", "are for item tasks"),
        ("rules: {buy: {promoted: [{target: a, rank: 11}]}}", "rank 11 exceeds top_k 10"),
        (
            "rules: {buy: {promoted: [{target: a, rank: 1, from: 2024-02-01, until: 2024-01-01}]}}",
            "is after 'until'",
        ),
        ("seed: [", "not valid YAML"),
        pytest.param("seed: " + "[" * 600, "not valid YAML", id="deep"),
        pytest.param("#" * MAX_GAME_FILE_BYTES, "exceeds 4,000,000 bytes", id="large"),
    ],
)
def test_load_game_names_invalid_setting(load_text, extra_yaml, message):
    with pytest.raises(InputError, match=message):
        load_text(MINIMAL_GAME_FILE + extra_yaml)


def test_load_game_names_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"cannot read the game file .*No such file"):
        load_game(tmp_path / "absent.yaml")
