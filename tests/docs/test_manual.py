"""The manual's links and paths resolve, its examples are valid, and it covers every setting."""

import re

import pytest
import yaml

from m3rec_schemas.game import GameConfig, load_game
from tests.support.manual import ROOT, extract_code_blocks

SOURCE_DIRECTORIES = ("benchmarks", "dags", "jobs", "m3rec_core", "schemas", "tests")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@parametrize_pages
def test_links_resolve(page):
    for file_name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file_name if file_name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@parametrize_pages
def test_source_paths_exist(page):
    source_paths = [
        f"/{path.as_posix()}" for name in SOURCE_DIRECTORIES for path in (ROOT / name).rglob("*.py")
    ]
    for name in re.findall(r"`([\w/]+\.py)`", page.read_text()):
        assert any(path.endswith(f"/{name}") for path in source_paths), name


@parametrize_pages
def test_yaml_examples_are_valid_settings(page, tmp_path):
    (base_settings,) = map(
        yaml.safe_load, extract_code_blocks(ROOT / "docs" / "game-file.md", "yaml")
    )
    for example in map(yaml.safe_load, extract_code_blocks(page, "yaml")):
        # The base's `purchases` refers to a task that the example's `tasks` may lack.
        overrides = {"purchases": None} if "tasks" in example else {}
        (tmp_path / "game.yaml").write_text(yaml.safe_dump(base_settings | overrides | example))
        assert load_game(tmp_path / "game.yaml").game


def test_manual_mentions_every_setting():
    schema = GameConfig.model_json_schema()
    text = "".join(page.read_text() for page in PAGES)
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model["properties"]}
    assert not {key for key in keys if not re.search(rf"[`.]{key}`|\b{key}:", text)}


def test_readme_links_to_every_page():
    assert all(f"(docs/{page.name})" in PAGES[0].read_text() for page in PAGES[1:])
