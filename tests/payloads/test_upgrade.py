"""What version 0.1.0 stored is taken up whole. See format_1.py."""

import json
from pathlib import Path

import msgspec
import pytest

from monitor.ingest.payloads.settings import SourceSettings
from tests.payloads.support import Listener

STORIES = json.loads(Path(__file__).with_name("format-1.json").read_text())


@pytest.mark.parametrize("restarts", [1, 2])
@pytest.mark.parametrize("name", STORIES)
def test_it_goes_on_as_that_version_would_have(name, restarts):
    story = STORIES[name]
    listener = Listener(msgspec.convert(story["source"], SourceSettings))
    listener.stored = {key: bytes.fromhex(text) for key, text in story["stored"].items()}
    for _ in range(restarts):
        listener.restart()
        listener.wait(0)
    for topic, text in story["after"]:
        listener.send(topic, bytes.fromhex(text))
    listener.wait(70)
    assert listener.by_time == {seconds: tuple(values) for seconds, values in story["samples"]}
    assert listener.rejected == []
    assert not [key for key in listener.stored if key.startswith("history-") or "\u00a0" in key]
