"""One run's context, plan, date and journal."""
