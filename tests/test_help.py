import subprocess
import sys


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "monitor", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "replay" in result.stdout
    assert "monitor.cli.app" in modules
    assert not {"numpy", "numba", "scipy", "river", "duckdb", "paho"} & modules
