"""The logic of the `rank` and `score` steps: ranker training, the backtest and scoring."""
