"""The Jinja environment of every page.

Templates get the wording as filters, the modules `charts`, `wording`, `explanations` and `causes`, and
`document.html` to extend.
The filters `moment`, `clock`, `day` and `iso` write times in the zone of the template's `site`, and `described`
adds the description to the tag of one of its sensors.

`_("Gas at %(sensor)s", sensor=name)`, `ngettext`, `pgettext` and `{% trans %}` write in the current language. They
escape their parameters but not the marked text, so never pass a user's text as that. A per cent sign in it is `%%`.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from firedamp_presentation import causes, charts, explanations, finding_words, language, wording
from firedamp_presentation.advisories import describe_advisory


@cache
def stylesheet() -> Markup:
    return Markup((files(__package__) / "style.css").read_text("utf-8"))


@cache
def environment(package: str) -> Environment:
    """For the templates in the folder `templates` of a package."""
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("firedamp_presentation")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        extensions=["jinja2.ext.i18n"],
    )
    pages.policies["ext.i18n.trimmed"] = True
    pages.install_gettext_callables(  # type: ignore[attr-defined]
        language._, language.ngettext, newstyle=True, pgettext=language.pgettext, npgettext=language.npgettext
    )
    pages.globals |= {"language": language, "finding_words": finding_words}
    pages.filters["described"] = pass_context(lambda context, name: wording.described(name, context["site"]))
    numbers = (wording.number, wording.reading, wording.integer, wording.decimal, wording.percent, wording.duration)
    plain = (*numbers, wording.counted, wording.listed, wording.separated)
    pages.filters |= {write.__name__: _at_each_rendering(write) for write in plain}
    zoned = (wording.moment, wording.clock, wording.day, wording.iso)
    pages.filters |= {write.__name__: _in_site_zone(write) for write in zoned}
    pages.globals |= {"charts": charts, "wording": wording, "explanations": explanations, "causes": causes}
    pages.globals |= {"stylesheet": stylesheet, "describe_advisory": describe_advisory}
    return pages


def _at_each_rendering(write: Callable[..., str]) -> Callable[..., str]:
    """Jinja applies a plain filter to a constant only once, in the language of the first reader."""
    return pass_context(lambda context, *values, **options: write(*values, **options))


def _in_site_zone(write: Callable[..., str]) -> Callable[..., str]:
    @pass_context
    def in_zone(context: Context, ms: float, **options: Any) -> str:
        return write(ms, context["site"].timezone, **options)

    return in_zone
