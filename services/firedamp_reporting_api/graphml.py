"""An event's network as GraphML, which networkx, Gephi and Cytoscape open."""

import re
from io import BytesIO

from msgspec.structs import asdict

from firedamp.schemas.networks import Network

_NOT_IN_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # a sensor's name is free text


def to_graphml(network: Network) -> bytes:
    import networkx as nx  # slow to import, and the API seldom needs it

    graph: nx.DiGraph[str] = nx.DiGraph(event_id=network.event_id, target=network.target)
    graph.add_nodes_from((fields.pop("sensor"), fields) for fields in map(asdict, network.nodes))
    graph.add_edges_from((fields.pop("source"), fields.pop("target"), fields) for fields in map(asdict, network.edges))
    nx.write_graphml_xml(graph, file := BytesIO(), named_key_ids=True, prettyprint=False)
    return _NOT_IN_XML.sub("\ufffd".encode(), file.getvalue())
