from datetime import date

from m3rec_jobs.datasets.shards import ShardReader
from m3rec_jobs.datasets.targets import load_vocabularies
from m3rec_jobs.runs.plan import RunPlan
from m3rec_jobs.steps import ingest, sequences

TASKS = {
    "buy": {"events": ["purchase"], "predicts": "item", "repeats": True},
    "kind": {"events": ["purchase"], "predicts": "category", "repeats": True},
    "friend": {"events": ["friend"], "predicts": "player", "repeats": False},
}
LOG = """\
ts,player_id,event,item_id,friend_id,category,amount
2024-03-02T10:00:00Z,007,purchase,cape,,,1
2024-03-01T10:00:00Z,007,purchase,hat,,logged,1
2024-03-02T11:00:00Z,007,purchase,hat,,,-1
2024-03-02T12:00:00Z,007,friend,,7,,
2024-03-02T13:00:00Z,007,friend,,silent,,
2024-03-03T09:00:00Z,7,block,,idle,,
2024-03-03T10:00:00Z,idle,login,,,,
2024-03-04T00:00:00Z,late,purchase,boots,,,1
"""
CATALOG = "item_id,category,available_from\ncape,cloth,\nnext,,2024-03-04\nlater,,2024-03-05\n"


def test_sequences_groups_actions_by_player_and_task(make_context, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs" / "events.csv").write_text(LOG)
    (tmp_path / "items.csv").write_text(CATALOG)
    settings = {"catalog": str(tmp_path / "items.csv"), "purchases": {"task": "buy"}}
    context = make_context(day=date(2024, 3, 3), tasks=TASKS, **settings)
    ingest.run(context)
    sequences.run(context)

    ids = {
        target_type: vocabulary.ids.to_pylist()
        for target_type, vocabulary in load_vocabularies(context).items()
    }
    assert ids["item"] == ["hat", "cape", "next"]
    lists_by_player = {}
    for players in ShardReader(context):
        lists = players.tasks | {"received": players.received["friend"], "blocks": players.blocks}
        for row, player in enumerate(players.player):
            player_lists = lists_by_player.setdefault(ids["player"][player], {})
            for name, actions in lists.items():
                target_ids = ids[TASKS.get(name, TASKS["friend"])["predicts"]]
                if targets := [target_ids[index] for index in actions.target[actions.row == row]]:
                    player_lists[name] = targets
    assert lists_by_player == {
        "007": {"buy": ["hat", "cape"], "kind": ["logged", "cloth"], "friend": ["7", "silent"]},
        "7": {"received": ["007"], "blocks": ["idle"]},
        "idle": {"blocks": ["7"]},
    }


def test_sequences_ignores_outlier_timestamp_when_planning_cutoffs(make_context, tmp_path):
    (tmp_path / "logs").mkdir()
    rows = [
        f"2024-03-{day:02},p{player},purchase,hat" for day in range(7, 32) for player in range(30)
    ]
    lines = ["ts,player_id,event,item_id", "2001-01-01,p0,purchase,hat", *rows]
    (tmp_path / "logs" / "events.csv").write_text("\n".join(lines) + "\n")
    context = make_context()
    ingest.run(context)
    sequences.run(context)
    assert RunPlan.load_from_run(context).cutoff_days == list(
        range(context.run_day - 10, context.run_day + 1, 2)
    )
