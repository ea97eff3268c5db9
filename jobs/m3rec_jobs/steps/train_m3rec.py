"""Train an M3Rec model for each of the run's cutoff days.

Each model is fine-tuned from the newest one that was trained on no day after its cutoff day: a
model of the parent run, or this run's model for the previous cutoff day. A model is trained from
scratch only if neither exists.
"""

from m3rec_core.players import sample_shards
from m3rec_jobs.datasets.shards import ShardReader
from m3rec_jobs.models.m3rec import ParentM3RecLoader, save_m3rec_model, train_m3rec_model
from m3rec_jobs.runs.context import RunContext
from m3rec_jobs.runs.plan import RunPlan
from m3rec_schemas.tables.intermediate import MEMBERSHIPS


def run(context: RunContext) -> None:
    """Load a sample of the players, then train and save the models of the run `context`."""
    sampled_players = sample_shards(ShardReader(context, MEMBERSHIPS), context.game.m3rec.actions)
    parent_loader = ParentM3RecLoader(context)
    model = None
    for cutoff_day in RunPlan.load_from_run(context).cutoff_days:
        players = sampled_players.select_known_at(cutoff_day)
        parent_model = parent_loader.load_model(cutoff_day)
        model = train_m3rec_model(context, players, warm_start_models=(parent_model, model))
        save_m3rec_model(context, model)
