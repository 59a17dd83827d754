"""Options of the commands that read exports. They override the site file's `files` section."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

import click

from firedamp.site import Site
from firedamp.site.files import DateOrder, DecimalMark, FileSettings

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
}


def file_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and pass the command those that were given as one argument, `files`."""

    @wraps(command)
    def gather(**arguments: Any) -> None:
        given = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        command(**arguments, files=FileSettings(**given))

    for option in reversed(_OPTIONS.values()):
        option(gather)
    return gather


def with_file_options(site: Site, files: FileSettings) -> Site:
    return site.model_copy(update={"files": site.files.model_copy(update=files.model_dump(exclude_unset=True))})
