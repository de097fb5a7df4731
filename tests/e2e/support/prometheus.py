"""Debian's Prometheus and VictoriaMetrics."""

import json
import urllib.parse

from .base import eventually, free_port, tool
from .hub import fetch


class Engine:
    def start(self):
        self.process = self.spawn(*self.command)
        eventually(lambda: fetch(f"{self.url}/-/ready")[0] == 200)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def ask(self, expression, at=None):
        asked = urllib.parse.urlencode({"query": expression} | ({"time": at} if at else {}))
        status, _, body = fetch(f"{self.url}/api/v1/query?{asked}")
        assert status == 200, body
        return json.loads(body)["data"]["result"]

    def query(self, expression):
        return [(row["metric"], float(row["value"][1])) for row in self.ask(expression)]


class Prometheus(Engine):
    def __init__(self, folder, spawn, target=None, flags=(), config=None, **job):
        static = [{"targets": [target.removeprefix("http://")] if target else []}]
        config = config or {
            "global": {"scrape_interval": "1s"},
            "scrape_configs": [{"job_name": "gpusight", "static_configs": static, **job}],
        }
        (folder / "prometheus.yml").write_text(json.dumps(config))
        self.spawn, self.url = spawn, f"http://127.0.0.1:{free_port()}"
        self.command = [
            tool("prometheus"),
            f"--config.file={folder}/prometheus.yml",
            f"--storage.tsdb.path={folder}/tsdb",
            f"--web.listen-address={self.url[7:]}",
            "--web.enable-remote-write-receiver",
            "--web.enable-admin-api",
            "--log.level=error",
            *flags,
        ]
        self.start()


class VictoriaMetrics(Engine):
    def __init__(self, folder, spawn, flags=(), config=None):
        if config:
            (folder / "vm.yml").write_text(json.dumps(config))
            flags = [*flags, f"-promscrape.config={folder}/vm.yml"]
        self.spawn, self.url = spawn, f"http://127.0.0.1:{free_port()}"
        self.command = [
            tool("victoria-metrics"),
            f"-storageDataPath={folder}/vm",
            f"-httpListenAddr={self.url[7:]}",
            "-loggerLevel=ERROR",
            "-search.latencyOffset=1s",
            "-search.disableCache",
            *flags,
        ]
        self.start()
