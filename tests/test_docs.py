"""The manual's examples run and print what it says, and its links lead somewhere."""

import dataclasses
import itertools
import re
import shlex
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import rsa_ppl
from rsa_ppl.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs" / "reference.md"

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


class Block(NamedTuple):
    language: str
    code: str
    line: int
    """The line of the opening fence."""
    output: str | None
    """The text block that directly follows, if any."""


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks_of(page):
    tokens = tokens_of(page)
    for token, following in itertools.pairwise([*tokens, None]):
        if token.type == "fence":
            output = following.content if following and following.info == "text" else None
            yield Block(token.info, token.content, token.map[0] + 1, output)


def commands_in(block):
    """The arguments of each `rsa-ppl` line, with the output that a console block shows for it."""
    if block.language == "console":
        entries = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.code, re.MULTILINE)
    else:
        entries = [(line, None) for line in block.code.replace("\\\n", "").splitlines()]
    for line, output in entries:
        if line.startswith("rsa-ppl "):
            yield shlex.split(line, comments=True)[1:], output or None


def needs_the_readers_file(arguments):
    return any(word.endswith((".py", ".wppl")) and not Path(word).exists() for word in arguments)


def trimmed(text):
    """Editors strip the spaces that pandas leaves at the ends of lines."""
    return [line.rstrip() for line in text.rstrip().splitlines()]


def run_python(block, module):
    # A file of its own gives the parallel enumerator the source, at the page's line numbers.
    source, file = "\n" * block.line + block.code, Path(f"{module.__name__}_{block.line}.py")
    file.write_text(source, encoding="utf-8")
    exec(compile(source, file.resolve(), "exec"), vars(module))


@each_page
# ArviZ 0.23 causes this warning itself, in `compare`.
@pytest.mark.filterwarnings("ignore:The inplace keyword::arviz")
def test_examples(page, tmp_path, monkeypatch, capsys):
    module = ModuleType("page_" + page.stem.replace("-", "_"))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.chdir(tmp_path)

    def check_output(expected, block):
        printed = capsys.readouterr().out
        if expected is not None:
            assert trimmed(printed) == trimmed(expected), f"Line {block.line} printed:\n{printed}"

    for block in blocks_of(page):
        if block.language == "python":
            run_python(block, module)
            check_output(block.output, block)
        elif block.language in ("sh", "bash", "shell", "console"):
            for arguments, output in commands_in(block):
                if not needs_the_readers_file(arguments):
                    assert main(arguments) == 0, f"Line {block.line}: {capsys.readouterr().err}"
                    check_output(output, block)


def anchors_of(page):
    """The headings, as GitHub spells them in a link."""
    tokens = tokens_of(page)
    titles = [
        text.content for tag, text in itertools.pairwise(tokens) if tag.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(link, page):
    url = urlsplit(link)
    if url.scheme:
        return True
    target = page.parent / unquote(url.path) if url.path else page
    if url.fragment and target.suffix == ".md" and target.exists():
        return unquote(url.fragment) in anchors_of(target)
    return target.exists()


@each_page
def test_relative_links_resolve(page):
    spans = [span for token in tokens_of(page) for span in token.children or []]
    links = filter(None, (span.attrs.get("href") or span.attrs.get("src") for span in spans))
    assert [link for link in links if not resolves(link, page)] == []


def test_reference_has_every_public_name():
    named = re.findall(r"`(\w+)[`(]", REFERENCE.read_text(encoding="utf-8"))
    assert set(rsa_ppl.__all__) - set(named) == set()


def test_reference_states_each_limit():
    text = REFERENCE.read_text(encoding="utf-8")
    for limit in dataclasses.fields(rsa_ppl.limits):
        assert f"| `{limit.name}` | {limit.default:,} |" in text
