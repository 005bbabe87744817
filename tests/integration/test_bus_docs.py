"""The published event schemas."""

import json

import jsonschema
import pytest

from firstspin.events import TOPICS
from tests.support.event_docs import DOCS, EXAMPLES, generated


def test_the_docs_are_those_of_the_present_event_types():
    written = {path: path.read_text() for path in [DOCS / "events.md", *DOCS.glob("schemas/*")]}
    assert written == generated(), "run `python -m tests.support.event_docs`"


@pytest.mark.parametrize("topic", [each for each in TOPICS if each.inbound], ids=lambda t: t.name)
def test_a_schema_and_its_decoder_agree(topic):
    schema = json.loads((DOCS / "schemas" / f"{topic.name}.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    for example in EXAMPLES[topic.name]:
        event = json.loads(example)
        validator.validate(event)
        assert topic.decode(example.encode()).user == event["user"]
        for bad in (event | {"user": None}, event | {"v": 2}):
            assert not validator.is_valid(bad)
            with pytest.raises(ValueError, match=r"\$\.(user|v)"):
                topic.decode(json.dumps(bad).encode())
