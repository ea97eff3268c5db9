"""From signals to recommendation lists: candidates, the ranker, the rules and the backtest."""
