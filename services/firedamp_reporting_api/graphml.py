"""An event's network as GraphML, which networkx, Gephi and Cytoscape open.

It is written as text: networkx's writer takes 2.5 ms for a network, and `analyze` writes one for every event.
"""

import re
from xml.sax.saxutils import escape, quoteattr

from msgspec.structs import replace

from firedamp.schemas.networks import Network

_ATTRIBUTES = {
    "graph": {"event_id": "string", "target": "string"},
    "node": dict.fromkeys(("out_strength", "in_strength", "betweenness", "importance"), "double"),
    "edge": {"rho": "double", "lag": "int", "lag_s": "double", "weight": "double"},
}
_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n' + "".join(
    f'<key id="{name}" for="{owner}" attr.name="{name}" attr.type="{kind}"/>\n'
    for owner, attributes in _ATTRIBUTES.items()
    for name, kind in attributes.items()
)
_GRAPH_DATA, _NODE_DATA, _EDGE_DATA = (
    "".join(f'<data key="{name}">{{0.{name}}}</data>' for name in attributes) for attributes in _ATTRIBUTES.values()
)
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")  # a sensor's name is free text


def to_graphml(network: Network) -> bytes:
    ids = {node.sensor: quoteattr(_legal(node.sensor)) for node in network.nodes}
    labels = replace(network, event_id=escape(network.event_id), target=escape(_legal(network.target)))
    lines = [
        f'{_HEAD}<graph edgedefault="directed">{_GRAPH_DATA.format(labels)}',
        *(f"<node id={ids[node.sensor]}>{_NODE_DATA.format(node)}</node>" for node in network.nodes),
        *(
            f"<edge source={ids[it.source]} target={ids[it.target]}>{_EDGE_DATA.format(it)}</edge>"
            for it in network.edges
        ),
        "</graph>\n</graphml>\n",
    ]
    return "\n".join(lines).encode()


def _legal(text: str) -> str:
    return _NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text)
