"""Where compiled code is kept: in a folder named by a hash of all that it can be compiled from.

numba's own check sees only the file of the function that Python calls, and would serve stale code
after a change to a callee or a constant elsewhere.
"""

import atexit
import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import tempfile
from pathlib import Path

import numba

PACKAGE = Path(__file__).parents[2]
# The packages that hold compiled code. Each imports only from itself and from those before it.
_LAYERS = ("circular", "engine")
# Folders of other versions that stay, for installations that share a cache.
_KEPT_VERSIONS = 3


def cache_folder(module: str) -> Path | None:
    """A writable folder for a module's compiled code. None if that must not or cannot be kept."""
    layer = next((one for one in _LAYERS if module.startswith(f"monitor.{one}.")), None)
    return _folder_of(layer) if layer else None


@functools.cache
def _folder_of(layer: str) -> Path | None:
    name = f"{layer}-{_digest(_LAYERS[: _LAYERS.index(layer) + 1])}"
    candidates = [root / name for root in _roots()]
    folder = next(filter(_can_write, candidates), None) or _temporary()
    if folder is None:
        return None
    with contextlib.suppress(OSError):
        if not any(folder.iterdir()):
            _drop_old_versions(folder.parent, layer)
            # numba reads only where it can write, so an image's read-only cache is copied.
            for source in candidates:
                if source != folder and os.access(source, os.R_OK):
                    for file in source.glob("*/*.nb?"):
                        (folder / file.parent.name).mkdir(exist_ok=True)
                        shutil.copyfile(file, folder / file.parent.name / file.name)
        for file in folder.glob("*/*.nb?"):
            if _is_cut_short(file):
                file.unlink()
    return folder


def _digest(layers: tuple[str, ...]) -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for layer in layers:
        for path in sorted((PACKAGE / layer).rglob("[!.]*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _roots() -> list[Path]:
    roots = [Path(numba.config.CACHE_DIR, "vanewatch")] if numba.config.CACHE_DIR else []
    roots.append(PACKAGE / "__pycache__")
    with contextlib.suppress(RuntimeError):  # A container's user may have no home.
        roots.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "vanewatch"))
    return roots


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _temporary() -> Path | None:
    try:
        root = tempfile.mkdtemp(prefix="vanewatch-")
    except OSError:
        return None
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    folder = Path(root, "compiled")
    folder.mkdir()
    return folder


def _drop_old_versions(root: Path, layer: str) -> None:
    newest_first = sorted(root.glob(f"{layer}-*"), key=lambda one: -one.stat().st_mtime)
    for old in newest_first[1 + _KEPT_VERSIONS :]:
        shutil.rmtree(old, ignore_errors=True)


def _is_cut_short(file: Path) -> bool:
    """As a power failure can leave it. numba would then fail at every start."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 1, 0))
        return stream.read() != pickle.STOP
