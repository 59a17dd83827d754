"""Finding a server's tags, for `firedamp init`."""

import math
from collections import deque
from typing import Any

from asyncua import Client, ua

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.site.source import OpcUaSettings
from firedamp_ingest.intake.browsing import Browsed, BrowseRequest, FoundSensor
from firedamp_ingest.intake.devices import describe_failure
from firedamp_ingest.sources.found import Levels, checked, number_in, read_certificate, refuse_too_many, sensor_names
from firedamp_ingest.sources.opcua.security import prepare_client
from firedamp_ingest.sources.opcua.session import node_id
from firedamp_ingest.sources.opcua.tags import unwrap

MAX_NODES = 20_000
_PROPERTY = ua.NodeId(ua.ObjectIds.HasProperty)
_HISTORY_SETTINGS = ua.NodeId(ua.ObjectIds.HasHistoricalConfiguration)


async def browse_server(request: BrowseRequest) -> Browsed:
    trust = (
        {"server_certificate": read_certificate(request.certificate)} if request.certificate else {"security": "none"}
    )
    settings = {"url": request.address, **trust}
    try:
        async with await prepare_client(None, checked(OpcUaSettings, settings)) as client:
            found = await _find_tags(client, request.part)
    except (OSError, ua.UaError) as error:
        advice = "" if request.certificate else " For an encrypted session, give its certificate with --certificate."
        raise InputError(f"Cannot browse {request.address}. {describe_failure(error)}.{advice}") from error
    if not found:
        raise InputError(f"{request.address} has no tag with a number under {request.part or 'Objects'}.")
    names = sensor_names([path for path, _ in found])
    return Browsed({name: it for name, (_, it) in zip(names, found, strict=True)}, lambda _: {"opcua": settings})


async def _find_tags(client: Client, start: str | None) -> list[tuple[Levels, FoundSensor]]:
    namespaces = await client.get_namespace_array()
    first = node_id(start, namespaces) if start else client.nodes.objects.nodeid
    waiting: deque[tuple[Any, Levels, bool]] = deque([(first, (), False)])
    seen, found = {first}, []
    while waiting:
        place, path, is_variable = waiting.popleft()
        children = await client.get_node(place).get_children_descriptions()
        if is_variable and (sensor := await _read_tag(client, place, children, namespaces)):
            found.append((path, sensor))
            refuse_too_many(found, "--node")
        for it in children:
            child = ua.NodeId(it.NodeId.Identifier, it.NodeId.NamespaceIndex)
            # Namespace 0 holds the server's own diagnostics.
            if child.NamespaceIndex and child not in seen and it.ReferenceTypeId not in (_PROPERTY, _HISTORY_SETTINGS):
                seen.add(child)
                waiting.append((child, (*path, it.BrowseName.Name or ""), it.NodeClass == ua.NodeClass.Variable))
        if len(seen) > MAX_NODES:
            raise InputError(f"The server has more than {MAX_NODES:,} nodes. Name a part with --node.")
    return found


async def _read_tag(client: Client, place: Any, children: list[Any], namespaces: list[str]) -> FoundSensor | None:
    """A tag that has a fault at the moment is no reason to leave its meter out."""
    data = await client.get_node(place).read_data_value(raise_on_bad_status=False)
    raw = unwrap(data.Value)
    if math.isnan(value := number_in(raw)) and raw is not None:
        return None
    unit = ""
    for it in children:
        if it.BrowseName.Name == "EngineeringUnits":
            stated = unwrap((await client.get_node(it.NodeId).read_data_value(raise_on_bad_status=False)).Value)
            unit = unwrap(getattr(stated, "DisplayName", None)) or ""
    # A namespace's URI outlasts a renumbering, but may hold the semicolon that parts it from the rest.
    uri = namespaces[place.NamespaceIndex] if place.NamespaceIndex < len(namespaces) else ""
    tag = f"nsu={uri};{ua.NodeId(place.Identifier, 0).to_string()}" if uri and ";" not in uri else place.to_string()
    return FoundSensor([(now_ms(), 0 if raw is None else value)], unit, {"tag": tag})
