"""Build the Dockerfile with buildah, and run it as the Compose file does. Run it as root:

    python -m tests.stack.image [FOLDER]

It needs no image registry: a Debian made by debootstrap stands in for the base image. FOLDER keeps
that Debian for the next run. The container shares the machine's network, so port 9464 must be free.
"""

import json
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

import psutil

from monitor.version import __version__
from tests.broker import is_listening, wait_until
from tests.stack.servers import mosquitto
from tests.stack.shipped import ROOT

PORT = 9464


def output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def make_debian(folder, release):
    """With Python and pip as the official image has them, and this machine's authorities."""
    if not (folder / "usr/bin/python").is_symlink():
        packages = "--include=python3-pip,python-is-python3,ca-certificates"
        output("debootstrap", "--variant=minbase", packages, release, folder)
    for marker in folder.glob("usr/lib/python3*/EXTERNALLY-MANAGED"):
        marker.unlink()
    shutil.copy(ssl.get_default_verify_paths().cafile, folder / "etc/ssl/certs/ca-certificates.crt")


class Image:
    def __init__(self, folder, debian):
        self._folder = folder
        self._buildah = ["buildah", "--storage-driver", "vfs"]
        self._buildah += ["--root", folder / "images", "--runroot", folder / "run"]
        [base] = re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
        make_debian(debian, release=base.rpartition("-")[2])
        empty = self._call("from", "scratch")
        self._call("add", "--quiet", empty, debian, "/")
        self._call("config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin", empty)
        self._call("commit", "--quiet", "--rm", "--format", "docker", empty, base)
        options = ["--isolation", "chroot", "--pull-never", "--format", "docker"]
        subprocess.run([*self._buildah, "bud", *options, "--tag", "vanewatch", ROOT], check=True)
        self.config = json.loads(self._call("inspect", "vanewatch"))["Docker"]["config"]
        self._container = self._call("from", "--pull-never", "vanewatch")
        # Or buildah would choose at random between a volume of its own and the one that is given.
        for target in self.config["Volumes"]:
            self._call("config", "--volume", f"{target}-", self._container)

    def _call(self, *arguments):
        return output(*self._buildah, *arguments)

    def command(self, service, *words):
        """The command line that runs these words, or the service's own, in its environment."""
        options = ["--isolation", "chroot"]
        options += [f"--cap-drop={name}" for name in service["cap_drop"]]
        options += [f"--env={key}={value}" for key, value in service.get("environment", {}).items()]
        for mount in service["volumes"]:
            is_bind = mount["type"] == "bind"
            source = mount["source"] if is_bind else self._volume(mount)
            options.append(f"--volume={source}:{mount['target']}:{'ro' if is_bind else 'rw'}")
        own = [*self.config["Entrypoint"], *(service.get("command") or self.config["Cmd"])]
        return [*self._buildah, "run", *options, self._container, "--", *(words or own)]

    def _volume(self, mount):
        """As in Docker, a new volume starts as a copy of the image's folder, with its owner."""
        volume = self._folder / mount["source"]
        if not volume.exists():
            output("cp", "-a", self._call("mount", self._container) + mount["target"], volume)
        return volume


def compose_services(broker):
    """Only addresses, the feed's speed and numba's log differ from the Compose file."""
    options = ["--file", ROOT / "docker-compose.yml", "--profile", "demo"]
    text = output("docker-compose", *options, "config", "--format", "json")
    services = json.loads(text.replace("mqtt://mosquitto:1883", broker.url))["services"]
    environment = services["vanewatch"]["environment"]
    environment["VANEWATCH_SERVICE__LISTEN"] = f"127.0.0.1:{PORT}"
    environment |= {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    feed = services["feed"]["command"]
    feed[feed.index("--speed") + 1] = "0"
    return services["vanewatch"], services["feed"]


def check(image, broker, log_path):
    service, feed = compose_services(broker)
    health_check = image.command(service, *image.config["Healthcheck"]["Test"][1:])

    def is_healthy():
        return subprocess.run(health_check, capture_output=True, check=False).returncode == 0

    def inside(*words):
        return output(*image.command(service, *words))

    assert inside("id", "-u") == "10001"
    assert __version__ in inside("vanewatch", "--version")
    assert not is_healthy()
    alerts = broker.listen("vanewatch/alerts/#")
    with log_path.open("wb") as log:
        process = psutil.Popen(image.command(service), stdout=log, stderr=log)
    try:
        wait_until(lambda: process.poll() is not None or is_healthy(), "health", timeout_s=900)
        assert process.poll() is None
        start = log_path.read_text()
        assert "data loaded" in start and "data saved" not in start, "the start compiled code"
        output(*image.command(feed))
        alert = json.loads(wait_until(lambda: alerts, "an alert")[0].payload)
        print(f"healthy, and alerts: {alert['summary']}")
        assert alert["turbine"] in inside("vanewatch", "status")
        with urlopen(f"http://127.0.0.1:{PORT}/", timeout=120) as page:
            assert alert["turbine"] in page.read().decode()
    finally:
        for child in process.children(recursive=True) if process.poll() is None else []:
            if child.name() == "vanewatch":
                child.terminate()
        status = process.wait(120)
        lines = log_path.read_text().splitlines()
        print(*(line for line in lines if "data saved" in line or "[cache]" not in line), sep="\n")
    assert status == 0


def main(debian=None):
    assert not is_listening(PORT), f"port {PORT} is in use"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # The container's user must be able to reach its root folder.
        folder.chmod(0o755)
        image = Image(folder, Path(debian or folder / "debian").absolute())
        with mosquitto(folder) as broker:
            check(image, broker, folder / "monitor.log")
    print("The image works.")


if __name__ == "__main__":
    main(*sys.argv[1:])
