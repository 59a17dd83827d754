"""What the docs name exists: pages, headings, files, settings, commands, options and keys of the site file."""

import re
import shlex
from functools import cache
from pathlib import Path

import click
import pytest
import yaml

from firedamp.runtime.settings import ClusterSettings
from firedamp.site import parse_site
from firedamp_cli.main import main
from firedamp_cli.process.settings import ProcessSettings
from firedamp_reporting_api.retention import RetentionSettings
from tests.support.mines import SMALL_SITE

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def blocks(page, *languages):
    return [text for language, text in BLOCK.findall(page.read_text(encoding="utf-8")) if language in languages]


def spans(page):
    return re.findall(r"`([^`]+)`", prose(page))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@cache
def sources():
    folders = ("benchmarks", "docs", "examples", "infra", "k8s", "services", "shared", "tests")
    return [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix != ".pyc"]


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in prose(PAGES[0])] == []


@each_page
def test_source_files_are_where_the_page_says(page):
    named = [span for span in spans(page) if re.fullmatch(r"[\w/.-]+\.(py|sh|yml)", span)]
    modules = re.findall(r"python -m ((?:benchmarks|tests)[\w.]*\w)", page.read_text(encoding="utf-8"))
    paths = [path.as_posix() for path in sources()]
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in paths)] == []
    assert [name for name in modules if not any(ROOT.glob(f"{name.replace('.', '/')}*"))] == []


def test_every_setting_is_described():
    described = set(spans(ROOT / "docs" / "operation.md"))
    fields = ProcessSettings.model_fields | ClusterSettings.model_fields | RetentionSettings.model_fields
    assert {name.upper() for name in fields} <= described


def parse(line):
    """The command that a line names, and its parameters' values as text. Raises UsageError for an unknown option."""
    words = shlex.split(re.sub(r"[][]|\s[>|&].*", "", line), comments=True)
    command = main
    while words and isinstance(command, click.Group) and not words[0].startswith("-"):
        command = command.get_command(None, words.pop(0))
        assert command, line
    given, left_over, _ = command.make_parser(click.Context(command)).parse_args(words)
    assert not left_over, line
    return command, given


@each_page
def test_commands_are_ones_that_firedamp_takes(page):
    for span in spans(page):  # these may leave out what is required
        if span.startswith("firedamp "):
            parse(span.removeprefix("firedamp "))
    script = "".join(blocks(page, "", "sh")).replace("\\\n", "")
    for line in re.findall(
        r"(?:^|\$\(| -- |exec \S+ |sudo |-u firedamp )firedamp (?!firedamp)(.*?)\)?$", script, re.MULTILINE
    ):
        command, given = parse(line)
        required = (parameter.name for parameter in command.params if parameter.required and not parameter.envvar)
        assert [name for name in required if not isinstance(given.get(name), str | list | tuple)] == [], line


@each_page
def test_examples_of_the_site_file_load(page):
    for text in blocks(page, "yaml"):
        example = yaml.safe_load(text)
        if isinstance(example, dict):  # Prometheus's is a list
            whole = yaml.safe_load(SMALL_SITE) | ({"airflow": []} if "sensors" in example else {}) | example
            parse_site(yaml.safe_dump(whole))
