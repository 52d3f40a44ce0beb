import doctest
from pathlib import Path


def test_the_library_pages_examples_run():
    page = Path(__file__).parents[2] / "docs/library.md"
    result = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert result.attempted > 10
    assert result.failed == 0
