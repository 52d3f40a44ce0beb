import re
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest

from monitor.config import Settings, load_settings
from monitor.errors import UserError

EXAMPLE = Path(__file__).parents[1] / "configs" / "vanewatch.toml"
SECRET = "hunter2"


@pytest.fixture
def load(tmp_path):
    def from_text(text, **overrides):
        path = tmp_path / "my.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(path, overrides)

    return from_text


def keys_of(kind, prefix=""):
    if isinstance(kind, msgspec.inspect.StructType):
        return {key for f in kind.fields for key in keys_of(f.type, f"{prefix}.{f.name}")}
    inner = getattr(kind, "item_type", None) or getattr(kind, "types", [None])[0]
    return keys_of(inner, prefix) if inner else {prefix}


def test_the_example_shows_every_key():
    shown, table = set(), ""
    for line in EXAMPLE.read_text().splitlines():
        if heading := re.fullmatch(r"#?\[+([\w.]+)\]+", line):
            table = heading[1]
        elif key := re.match(r"#(\w+) = ", line):
            shown.add(f".{table}.{key[1]}")
    assert shown == keys_of(msgspec.inspect.type_info(Settings))


def test_the_example_shows_the_true_defaults(load):
    text = EXAMPLE.read_text()
    assert load(text) == Settings()
    assert load(re.sub(r"(?m)^#(?=\w+ = )(?!.*# example)", "", text)) == Settings()
    assert tomllib.loads(re.sub(r"(?m)^#(?=\S)", "", text))["sources"][0]["tags"]


def test_flags_win_over_the_environment_and_that_over_the_file(load, monkeypatch):
    monkeypatch.setenv("VANEWATCH_BROKER__URL", "mqtt://environment")
    monkeypatch.setenv("VANEWATCH_BROKER__KEEPALIVE_S", "20")
    monkeypatch.setenv("VANEWATCH_BROKER__USERNAME", "")
    text = "[broker]\nurl = 'mqtt://file'\nkeepalive_s = 10\nusername = 'file'"
    broker = load(text, broker={"url": "mqtt://flag", "username": None}).broker
    assert (broker.url, broker.keepalive_s, broker.username) == ("mqtt://flag", 20, "file")


def test_each_type_from_the_environment(monkeypatch, tmp_path):
    (tmp_path / "named.toml").write_text("broker.username = 'me'")
    for name, text in {
        "CONFIG": str(tmp_path / "named.toml"),
        "BROKER__PASSWORD": "[007]",
        "BROKER__WATCH_DROPPED": "False",
        "DETECTION__ALPHA": "0.02",
        "SERVICE__SITES": "north, south",
        "FILES__MISSING_VALUES": "[-1, 'x']",
        "SOURCES": "[{ topic = 'a/{turbine}' }]",
        # Kubernetes sets this for a service named vanewatch.
        "SERVICE_PORT": "9464",
    }.items():
        monkeypatch.setenv(f"VANEWATCH_{name}", text)
    settings = load_settings()
    assert (settings.broker.password, settings.broker.watch_dropped) == ("[007]", False)
    assert (settings.detection.alpha, settings.service.sites) == (0.02, ("north", "south"))
    assert (settings.files.missing_values, settings.sources[0].topic) == ((-1, "x"), "a/{turbine}")


def test_a_whole_number_where_the_choices_are_text(load):
    assert load("broker.protocol = 5").broker.protocol == "5"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[detection]\nalfa = 0.1", "unknown setting 'detection.alfa'; did you mean alpha?"),
        ("[Broker]", "did you mean broker?"),
        ("[service]\nalpha = 0.1", "did you mean detection.alpha?"),
        ("[service]\nzzz = 1", "the keys here are state, listen"),
        ("[[sources]]\n[[sources]]\nfields.sped = 'v'", "'sources[2].fields.sped'; did you mean"),
        ("[sources]\ntopic = 'a'", "[[sources]]"),
        ("sources = []", "sources: expected a list"),
        ("broker = 'mqtt://plant'", "broker must be a table"),
        ("detection.alpha = 5", "detection.alpha: expected a number <= 0.2"),
        ("detection.alpha = nan", "detection.alpha"),
        ("detection.alpha = 'low'", "detection.alpha: expected a number"),
        ("detection.mode = 'neighbors'", 'expected "neighbours" or "published"'),
        ("service.sites = 'north'", "service.sites: expected a list"),
        ("[[sources]]\nspeed_unit = 'kph'", 'sources[1].speed_unit: expected "km/h" or'),
        ("[[sources]]\ntimezone = 'Paris'", "timezone 'Paris' is not known"),
        ("[[sources]]\ntime_format = 'DD.MM.YYYY'", "time_format must be"),
        ("[[sources]]\ntopic = 'wind'", "nothing names the turbine"),
        ("[[sources]]\ntopic = 'a/{unit}'", "may capture only"),
        ("[[sources]]\ntopic = 'a/#/{turbine}'", "# the whole last one"),
        ("[[sources]]\ntopic = '$share/g/{turbine}'", "shared subscription"),
        ("[[sources]]\ntopic = '{turbine}/{tag}'", "set tags.speed"),
        ("[[sources]]\ntopic = 'spBv1.0/g/DDATA/e/{turbine}'", "births and deaths"),
        ("[[sources]]\nscale = { dir = 0.1 }", "its keys are speed, direction"),
        ("[[sources]]\nscale.direction = 0", "other than 0"),
        ("[broker]\nurl = mqtt://plant", "line 2, column 7); put text in quotes"),
        ("[broker]\nurl = \u201cplant\u201d", "use straight quotes"),
        ("detection.alpha = 0,01", "decimal point"),
        ('service.state = "C:\\Users\\me"', "single quotes"),
        ("a = " + "[" * 10_000, "nested too deeply"),
        ("#" * 2_000_000, "bytes at most"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(load, text, words):
    with pytest.raises(UserError, match=r"my\.toml") as refusal:
        load(text)
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("VANEWATCH_BROKER__PASWORD", "did you mean VANEWATCH_BROKER__PASSWORD?"),
        ("VANEWATCH_BROKER_PASSWORD", "did you mean VANEWATCH_BROKER__PASSWORD?"),
        ("VANEWATCH_DETECTION__ALPHA", "VANEWATCH_DETECTION__ALPHA: detection.alpha: expected"),
        ("VANEWATCH_BROKER__PASSWORD", "needs a username"),
    ],
)
def test_a_mistake_in_the_environment_is_named(monkeypatch, name, words):
    monkeypatch.setenv(name, SECRET)
    with pytest.raises(UserError) as refusal:
        load_settings()
    assert words in str(refusal.value)
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize(
    "line",
    [
        f"password = {SECRET}",
        f"password = ['{SECRET}']",
        f"pasword = '{SECRET}'",
        f"url = 'mqtt://me:{SECRET}@plant'",
        f"url = 'mqtt://me:{SECRET}'",
    ],
)
def test_no_message_repeats_a_secret(load, line):
    with pytest.raises(UserError) as refusal:
        load(f"[broker]\n{line}")
    assert SECRET not in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_files_as_editors_save_them(load, encoding, newline):
    text = newline.join(["# 5° at most", "[[sources]]", "site = 'Côte-d\u2019Or'", ""])
    assert load(text.encode(encoding)).sources[0].site == "Côte-d\u2019Or"


def test_an_empty_file_and_a_missing_one(load, tmp_path):
    assert load("") == Settings()
    with pytest.raises(UserError, match=r"absent\.toml: No such file"):
        load_settings(tmp_path / "absent.toml")


def test_reading_settings_imports_nothing_heavy():
    code = "import sys, monitor.config; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "numba", "scipy", "river", "duckdb", "paho"} & set(modules)


def test_a_bad_date_is_shown_the_right_form():
    with pytest.raises(UserError, match=r"files\.first_day: expected a date such as 2020-05-01"):
        load_settings(None, {"files": {"first_day": "1.5.2020"}})
