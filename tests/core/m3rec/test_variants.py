from m3rec_core.m3rec.variants import DEFAULT_VARIANT, PAPER_VARIANT, select_variant
from m3rec_schemas.config.m3rec import M3RecConfig


def test_paper_setting_selects_variant():
    assert select_variant(M3RecConfig(paper=True)) is PAPER_VARIANT
    assert select_variant(M3RecConfig()) is DEFAULT_VARIANT


def test_paper_setting_selects_paper_hyperparameters():
    config = M3RecConfig(paper=True)
    assert (config.dimensions, config.learning_rate, config.batch_size) == (128, 0.0001, 128)
    assert config.negatives is None
    assert M3RecConfig(paper="true", dimensions=8).learning_rate == 0.0001
    assert M3RecConfig(paper="false") == M3RecConfig()
