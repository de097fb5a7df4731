"""A real Alertmanager."""

import json

from .base import free_port, tool, wait_for_port
from .hub import fetch


class Alertmanager:
    def __init__(self, folder, spawn):
        self.folder, self.spawn, self.port = folder, spawn, free_port()
        self.address = f"127.0.0.1:{self.port}"

    def start(self, webhook=None):
        """With a webhook, each alert is told to it alone and at once."""
        route = {"receiver": "all", "group_by": ["..."], "group_wait": "0s", "group_interval": "1s"}
        receiver = {"name": "all", "webhook_configs": [{"url": webhook}] * bool(webhook)}
        (self.folder / "a.yml").write_text(json.dumps({"route": route, "receivers": [receiver]}))
        self.spawn(
            tool("prometheus-alertmanager"),
            f"--config.file={self.folder}/a.yml",
            f"--storage.path={self.folder}/a",
            f"--web.listen-address={self.address}",
            "--cluster.listen-address=",
            "--log.level=error",
        )
        wait_for_port(self.port)
        return self

    def alerts(self, name):
        """Those that fire, silenced or not."""
        listed = json.loads(fetch(f"http://{self.address}/api/v2/alerts")[2])
        return [alert for alert in listed if alert["labels"]["alertname"] == name]
