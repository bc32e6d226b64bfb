"""The pages of the docs, and the examples in them."""

import re

from tests.harness.processes import ROOT

PAGES = {path.name: path for path in sorted((*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")))}
TEXT = {name: path.read_text() for name, path in PAGES.items()}


def blocks(language, *pages):
    return [block for page in pages or TEXT for block in re.findall(rf"```{language}\n(.*?)```", TEXT[page], re.DOTALL)]


def commands(page):
    """In their order. In a `console` block only the lines after a prompt are commands."""
    found = []
    for language, block in re.findall(r"```(sh|console)\n(.*?)```", TEXT[page], re.DOTALL):
        lines = block.replace("\\\n", " ").splitlines()
        found += [line.removeprefix("$ ") for line in lines if line and (language == "sh" or line.startswith("$ "))]
    return found
