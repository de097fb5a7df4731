"""Debian's Prometheus."""

import json
import urllib.parse

from .base import free_port, tool
from .hub import fetch


class Prometheus:
    def __init__(self, folder, spawn, target, **job):
        config = folder / "prometheus.yml"
        config.write_text(
            json.dumps(
                {
                    "global": {"scrape_interval": "1s"},
                    "scrape_configs": [
                        {
                            "job_name": "gpusight",
                            "static_configs": [{"targets": [target.removeprefix("http://")]}],
                            **job,
                        }
                    ],
                }
            )
        )
        self.address = f"127.0.0.1:{free_port()}"
        spawn(
            tool("prometheus"),
            f"--config.file={config}",
            f"--storage.tsdb.path={folder}/tsdb",
            f"--web.listen-address={self.address}",
            "--log.level=error",
        )

    def query(self, expression):
        status, _, body = fetch(f"http://{self.address}/api/v1/query?query={urllib.parse.quote(expression)}")
        assert status == 200, body
        return [(row["metric"], float(row["value"][1])) for row in json.loads(body)["data"]["result"]]
