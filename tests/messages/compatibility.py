"""Whether two releases can read each other's messages. Only new types, and new fields with a default, are allowed."""

_PROSE = {"title", "description", "examples"}
# Enumerations of the first release that are now open strings, with the known values as examples. Add none to these.
_OPENED = {("Alarm", "kind")}


def incompatibilities(old_schema, new_schema):
    for name, old in old_schema["$defs"].items():
        new = new_schema["$defs"].get(name)
        if new is None:
            yield f"{name} is gone"
            continue
        for field in set(old.get("required", ())) ^ set(new.get("required", ())):
            yield f"{name}.{field} is required by only one of the two"
        for field, was in old.get("properties", {}).items():
            now = new["properties"].get(field)
            if now is None:
                yield f"{name}.{field} is gone"
            elif field == "body":
                yield from (f"{name} no longer carries {it['$ref']}" for it in was["anyOf"] if it not in now["anyOf"])
            elif (name, field) in _OPENED:
                known = set(was.get("enum") or was["examples"])
                if _meaning(now) != {"type": "string"} or not known <= set(now.get("examples", ())):
                    yield f"{name}.{field} must be an open string that lists all its earlier values"
            elif _meaning(was) != _meaning(now):
                yield f"{name}.{field} has changed"


def _meaning(schema):
    if isinstance(schema, dict):
        return {key: _meaning(value) for key, value in schema.items() if key not in _PROSE}
    return [_meaning(item) for item in schema] if isinstance(schema, list | tuple) else schema
