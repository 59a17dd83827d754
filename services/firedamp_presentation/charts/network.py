"""An event's network, on a ring with the sensors of one subsystem side by side."""

import cmath
from collections.abc import Sequence
from itertools import pairwise

from markupsafe import Markup, escape

from firedamp.schemas.networks import Edge
from firedamp.site import Site
from firedamp_presentation.charts.canvas import figure, text
from firedamp_presentation.language import _, ngettext
from firedamp_presentation.wording import shortened

_MOST_EDGES = 16
_CENTRE, _RADIUS = 200 + 128j, 100  # points are complex numbers
_NODE_CLEARANCE, _ARROW = 8, 8


def network_chart(site: Site, edges: Sequence[Edge], target: str, path: Sequence[str] = ()) -> Markup:
    """The links of `path`, then those that reach the target, then the strongest others."""
    steps = set(pairwise(path))
    shown = sorted(edges, key=lambda edge: ((edge.source, edge.target) in steps, edge.target == target, edge.weight))[
        -_MOST_EDGES:
    ]
    others = {name for edge in shown for name in (edge.source, edge.target)} - {target}
    subsystem = {name: site.sensors[name].subsystem if name in site.sensors else "" for name in others}
    ring = [target, *sorted(others, key=lambda name: (subsystem[name] != "methane", subsystem[name], name))]
    outward = {name: cmath.rect(1, 2 * cmath.pi * place / len(ring)) for place, name in enumerate(ring)}
    shapes = [
        _arrow(outward[edge.source], outward[edge.target], edge.weight, (edge.source, edge.target) in steps)
        for edge in shown
    ]
    for name, direction in outward.items():
        centre, label = _CENTRE + direction * _RADIUS, _CENTRE + direction * (_RADIUS + 13)
        tone = "orange" if name == target else "ink" if name in path else "muted"
        anchor = "start" if direction.real > 0.2 else "end" if direction.real < -0.2 else "middle"
        shapes.append(f'<circle cx="{centre.real:.0f}" cy="{centre.imag:.0f}" r="5" class="solid {tone}"/>')
        shapes.append(text(round(label.real), round(label.imag + 4), shortened(name), f"{anchor} {tone}"))
    some = ngettext("%(shown)s of its %(count)s link", "%(shown)s of its %(count)s links", len(edges))
    title = some % {"shown": len(shown), "count": len(edges)} if len(shown) < len(edges) else _("Links between sensors")
    drawing = f'<svg viewBox="0 0 400 256" role="img" aria-label="{escape(title)}">{"".join(shapes)}</svg>'
    keys = [(_("path"), "line ink")] if steps else []
    return figure(title, drawing, "network", keys, _("An arrow points from the sensor that moved first."))


def _arrow(source: complex, target: complex, weight: float, on_path: bool) -> str:
    # The bend is to one side, so that two opposite links do not hide each other.
    bend = _CENTRE + ((source + target) * 0.25 + (target - source) * 0.08j) * _RADIUS
    start, end = _CENTRE + source * _RADIUS, _CENTRE + target * _RADIUS
    heading = (end - bend) / abs(end - bend)
    tip = end - heading * _NODE_CLEARANCE
    barbs = (tip - heading * cmath.rect(_ARROW, turn) for turn in (0.4, -0.4))
    start_at, bend_at, tip_at, left, right = (
        f"{point.real:.0f} {point.imag:.0f}" for point in (start, bend, tip, *barbs)
    )
    return (
        f'<path d="M{start_at}Q{bend_at} {tip_at}M{left} {tip_at} {right}" '
        f'class="link {"ink" if on_path else "muted"}" stroke-width="{0.4 + 1.4 * weight + on_path * 0.6:.1f}"/>'
    )
