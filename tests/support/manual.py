"""Access to the manual's pages and their examples."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def extract_code_blocks(page, language):
    """Return the fenced `language` code blocks of the Markdown file `page`."""
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)
