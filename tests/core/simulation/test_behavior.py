import numpy as np

from m3rec_core.simulation import behavior


def test_simulate_day_limits_players_per_batch(monkeypatch):
    monkeypatch.setattr(behavior, "MAX_BATCH_PLAYERS", 10)
    simulation = behavior.Simulation(player_count=100, item_count=20, day_count=1, seed=0)
    batches = simulation.simulate_day(0, is_weekend=False)
    assert [len(np.unique(events["player"])) for events in batches] == [10] * 10
