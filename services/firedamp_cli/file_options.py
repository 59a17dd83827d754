"""Options of the commands that read exports. They override the site file's `files` section."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

import click

from firedamp.site import Site
from firedamp.site.files import DateOrder, DecimalMark, FileSettings


def _validity(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    pairs = [text.rpartition("=") for text in given]
    if not all(title and codes for title, _, codes in pairs):
        raise click.BadParameter("give a title and codes, as in Validity=1.")
    return {title: codes if codes == "ignore" else codes.split(",") for title, _, codes in pairs}


_OPTIONS = {
    "encoding": click.option("--encoding", help="The file's encoding, such as cp1250 or gbk. Detected if left out."),
    "date_order": click.option(
        "--date-order",
        type=click.Choice(get_args(DateOrder)),
        help="How to read dates such as 01/02/2024, where the file leaves it open.",
    ),
    "decimal": click.option(
        "--decimal",
        type=click.Choice(get_args(DecimalMark)),
        help="How to read numbers such as 1,234, where the file leaves it open.",
    ),
    "sheet": click.option("--sheet", help="The one sheet of a workbook to read."),
    "time_column": click.option("--time-column", metavar="TITLE", help="The column that holds every sensor's time."),
    "sensor_column": click.option(
        "--sensor-column", metavar="TITLE", multiple=True, help="A column that says whose reading a row is. Repeatable."
    ),
    "value_column": click.option(
        "--value-column", metavar="TITLE", multiple=True, help="The column that holds such a row's reading. Repeatable."
    ),
    "validity": click.option(
        "--validity",
        metavar="TITLE=CODES",
        multiple=True,
        callback=_validity,
        help="A validity column and the codes of a good reading, as in Quality=192,216 or Status=ignore. Repeatable.",
    ),
}


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass the command those that were given as one argument, `files`."""

    @wraps(command)
    def gather(**arguments: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name))}
        command(**arguments, files=FileSettings(**given))

    for option in reversed(_OPTIONS.values()):
        option(gather)
    return gather


def with_file_options(site: Site, files: FileSettings) -> Site:
    return site.model_copy(update={"files": site.files.model_copy(update=files.model_dump(exclude_unset=True))})
