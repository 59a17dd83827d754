from itertools import pairwise

from hypothesis import example, given
from hypothesis import strategies as st

from firedamp_lab.simulator import simulate
from firedamp_reporting_api.plan.schematic import draw_schematic


def test_the_demo_is_a_u_with_its_side_airway_inside():
    site = simulate(1, 0).site
    at = draw_schematic(site.airflow).sensors
    intake, back = site.airflow[0][:6], site.airflow[0][6:]
    assert all(at[one][0] < at[other][0] and at[one][1] == at[other][1] for one, other in pairwise(intake))
    assert all(at[one][0] > at[other][0] and at[one][1] == at[other][1] for one, other in pairwise(back))
    assert at["MM252"][1] < at["AN423"][1] < at["MM256"][1]


def test_without_airflow_there_is_none():
    assert draw_schematic(()) is None
    assert draw_schematic(((),)) is None


@given(st.lists(st.lists(st.sampled_from("ABCDEFGHIJKLMNOP"), min_size=1, max_size=16), min_size=1, max_size=4))
@example([list("ABCDEFGHIJKLMNOP"), list("AP"), list("NC")])
def test_each_link_is_drawn_in_its_direction_and_passes_no_other_sensor(chains):
    drawn = draw_schematic(tuple(map(tuple, chains)))
    name_at = {xy: name for name, xy in drawn.sensors.items()}
    assert sorted(name_at.values()) == sorted({name for chain in chains for name in chain})
    links = {link for chain in chains for link in pairwise(chain) if link[0] != link[1]}
    assert {(name_at[airway[0]], name_at[airway[-1]]) for airway in drawn.airways} == links
    assert not any(xy in name_at for airway in drawn.airways for xy in airway[1:-1])
    assert all(0 < share < 1 for points in (name_at, *drawn.airways) for xy in points for share in xy)
