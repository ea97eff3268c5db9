"""Check the target ids in a task's rules against the vocabulary."""

import logging
from itertools import compress

from m3rec_core.ranking.reranker import list_active_promotions
from m3rec_core.ranking.rules import RuleEngine
from m3rec_jobs.runs.context import RunContext
from m3rec_schemas.errors import InputError

MAX_LOGGED_IDS = 10

log = logging.getLogger(__name__)


def check_rule_ids(context: RunContext, rules: RuleEngine) -> None:
    """Raise `InputError` if an active promotion in `rules` has an unknown target.

    An unknown id in `allow` or `deny` is only a warning, because it may be an unreleased item.
    """
    task = rules.scope.task
    ids = [*(rules.config.allow or ()), *rules.config.deny]
    unknown_ids = list(compress(ids, rules.vocabulary.find_indices(ids) < 0))
    if unknown_ids:
        log.warning(
            "rules.%s names ids that are not known yet: %s", task, unknown_ids[:MAX_LOGGED_IDS]
        )
    for promotion in list_active_promotions(rules.config, context.run_day):
        if rules.vocabulary.find_indices([promotion.target])[0] < 0:
            raise InputError(
                f"rules.{task}.promoted: target '{promotion.target}' is not in the logs up to "
                f"{context.run_date}, and not available in the catalog by the next day. Correct "
                "the id, add it to the catalog, or give the promotion a later `from`."
            )
