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
import re
import shutil
import tempfile
from pathlib import Path

import numba

PACKAGE = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (monitor[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(r""""{3}[\s\S]*?"{3}|(["'])(?:\\.|(?!\1)[^\\\n])*\1|#.*""")
# Folders of other versions that stay, for installations that share a cache.
_KEPT_VERSIONS = 3


@functools.cache
def cache_folder(module: str) -> Path | None:
    """A writable folder for a module's compiled code. None if that must not or cannot be kept."""
    if _source_of(module) is None:
        return None
    name = f"{module}-{_digest(module)}"
    candidates = [root / name for root in _roots()]
    folder = next(filter(_can_write, candidates), None) or _temporary(name)
    if folder is None:
        return None
    with contextlib.suppress(OSError):
        if not any(folder.iterdir()):
            _drop_old_versions(folder.parent, module)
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


def _digest(module: str) -> str:
    """Of the module's code, and of all that it imports from this package, however indirectly."""
    found, waiting = set(), [module]
    while waiting:
        if (name := waiting.pop()) not in found and _source_of(name) is not None:
            found.add(name)
            waiting += _imports_of(name)
    sources = (_code_of(name) for name in sorted(found))
    return hashlib.sha256("".join([numba.__version__, *sources]).encode()).hexdigest()[:16]


@functools.cache
def _source_of(module: str) -> str | None:
    path = PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_text("utf-8") if module.startswith("monitor.") and path.is_file() else None


@functools.cache
def _code_of(module: str) -> str:
    """Without its comments and sentences. A string with no space may name a field, so it stays."""
    source = _source_of(module) or ""
    code = _STRING_OR_COMMENT.sub(lambda found: "" if " " in found[0] else found[0], source)
    return "\n".join(filter(None, map(str.rstrip, code.splitlines())))


@functools.cache
def _imports_of(module: str) -> list[str]:
    """Each imported name may be a module too."""
    return [
        name
        for source, names in _IMPORT.findall(_source_of(module) or "")
        for name in (source, *(f"{source}.{one}" for one in re.findall(r"\w+", names)))
    ]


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


def _temporary(name: str) -> Path | None:
    with contextlib.suppress(OSError):
        (folder := _temporary_root() / name).mkdir()
        return folder
    return None


@functools.cache
def _temporary_root() -> Path:
    root = tempfile.mkdtemp(prefix="vanewatch-")
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    return Path(root)


def _drop_old_versions(root: Path, module: str) -> None:
    newest_first = sorted(root.glob(f"{module}-*"), key=lambda one: -one.stat().st_mtime)
    for old in newest_first[1 + _KEPT_VERSIONS :]:
        shutil.rmtree(old, ignore_errors=True)


def _is_cut_short(file: Path) -> bool:
    """As a power failure can leave it. numba would then fail at every start."""
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 1, 0))
        return stream.read() != pickle.STOP
