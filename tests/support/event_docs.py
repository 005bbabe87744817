"""`python -m tests.support.event_docs` writes docs/events.md and docs/schemas/."""

import inspect
import json

import msgspec

from firstspin.events import TOPICS
from tests.support import ROOT

DOCS = ROOT / "docs"

# Who writes each topic, and who reads it.
ROUTES = {
    "avatar-uploaded": ("gateway, **your producers**", "descriptor"),
    "descriptor-computed": ("descriptor", "neighbor"),
    "neighbors-found": ("neighbor", "recommender"),
    "listening-events": ("gateway, **your producers**", "listening"),
    "preferences-changed": ("listening", "recommender, neighbor, monitor"),
    "recommendations-ready": ("recommender", "gateway"),
    "recommendations-served": ("gateway", "monitor"),
    "user-deleted": ("gateway", "neighbor, monitor, gateway"),
    "dead-letters": ("every service", "gateway"),
}
EXAMPLES = {
    "avatar-uploaded": ['{"user": "ana", "key": "2024/ana.jpg"}'],
    "listening-events": [
        '{"user": "ana", "artist": "Low", "track": "Words", "listened_at": "2024-03-05T12:00:00Z"}',
        '{"user": "ana", "artist": "Can", "plays": 40}',
        '{"user": "ana", "artist": "Low", "track": "Lullaby", "ms_played": 4000}',
        '{"user": "ana", "artist": "Low", "track": "Words", "thumb": "up"}',
    ],
}
INTRODUCTION = """\
# Events

<!-- Generated from shared/firstspin/events.py by `python -m tests.support.event_docs`. -->

A record holds one event, as UTF-8 JSON. `v` is its schema version; without it, the version is 1.
Unknown fields are ignored. An event can arrive more than once, and nothing orders two topics.

On Kafka, each topic's name follows `FIRSTSPIN_KAFKA_PREFIX`. You may read any topic, and write to
two, with any key and partitioner: see [cluster mode](cluster.md#writing-events). On
`listening-events` the gateway also writes JSON arrays of many listens, whose layout is internal.
"""


def schema_of(topic):
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": topic.name}
    return dialect | msgspec.json.schema(topic.schema)


def type_of(field):
    if options := field.get("anyOf"):
        return " or ".join(map(type_of, options))
    if "enum" in field:
        return " or ".join(f"`{json.dumps(value)}`" for value in field["enum"])
    if "$ref" in field:
        return field["$ref"].rpartition("/")[2]
    if "prefixItems" in field:
        return f"[{', '.join(map(type_of, field['prefixItems']))}]"
    if field["type"] == "array":
        return f"array of {type_of(field['items'])}"
    return field.get("contentEncoding", field["type"])


def table_of(definition):
    yield "| Field | Type | Default |\n|---|---|---|"
    for name, field in definition["properties"].items():
        default = (
            "required" if name in definition["required"] else f"`{json.dumps(field['default'])}`"
        )
        yield f"| `{name}` | {type_of(field)} | {default} |"


def section_of(topic):
    definitions = schema_of(topic)["$defs"]
    yield f"\n## {topic.name}\n\n{inspect.cleandoc(topic.schema.__doc__)}\n"
    yield from table_of(definitions.pop(topic.schema.__name__))
    for name, definition in definitions.items():
        yield f"\n{name}: {definition['description']}\n"
        yield from table_of(definition)
    if examples := EXAMPLES.get(topic.name):
        yield "\n".join(["\n```json", *examples, "```"])


def generated():
    """Each file's path and text."""
    lines = [INTRODUCTION, "| Topic | Written by | Read by | JSON Schema |\n|---|---|---|---|"]
    for name in (topic.name for topic in TOPICS):
        schema = f"[{name}.json](schemas/{name}.json)"
        lines.append(f"| [`{name}`](#{name}) | {' | '.join(ROUTES[name])} | {schema} |")
    lines += [line for topic in TOPICS for line in section_of(topic)]
    return {DOCS / "events.md": "\n".join(lines) + "\n"} | {
        DOCS / "schemas" / f"{topic.name}.json": json.dumps(schema_of(topic), indent=2) + "\n"
        for topic in TOPICS
    }


if __name__ == "__main__":
    (DOCS / "schemas").mkdir(exist_ok=True)
    for path, text in generated().items():
        path.write_text(text)
