from m3rec_jobs.query.reference import render_markdown
from tests.support.manual import ROOT


def test_table_reference_is_current():
    assert (ROOT / "docs" / "tables.md").read_text() == render_markdown(), (
        "regenerate it with: python -m m3rec_jobs.query.reference > docs/tables.md"
    )
