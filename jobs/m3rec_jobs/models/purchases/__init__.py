"""Train, store and backtest the purchase models."""
