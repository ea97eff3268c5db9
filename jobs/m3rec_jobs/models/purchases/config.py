"""Access to the `purchases` section, for code that runs only when the game file has one."""

from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.config.purchases import PurchaseConfig


def get_purchase_config(context: RunContext) -> PurchaseConfig:
    """Return the `purchases` section of the game of `context`, which must have one."""
    assert context.game.purchases
    return context.game.purchases
