"""The layout that `run` and `replay` are given."""

from pathlib import Path

from monitor.engine.places import Layouts
from monitor.engine.settings import DetectionSettings


def load_layouts(settings: DetectionSettings) -> Layouts:
    if not settings.layout:
        return {}
    from monitor.ingest.files.places import read_layout

    return read_layout(Path(settings.layout).expanduser())
