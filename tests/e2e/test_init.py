"""`gpusight init`: what it offers, whom it contacts, and what it writes."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml
from support import slurm
from support.base import ROOT, eventually, gpusight, holds


class Machine:
    """A home folder, and a PATH that has neither Slurm nor nvidia-smi."""

    def __init__(self, folder):
        self.home, self.programs = folder / "home", folder / "programs"
        self.home.mkdir()
        self.programs.mkdir()
        for program in Path("/usr/bin").iterdir():
            if program.name not in ("nvidia-smi", "sinfo", "squeue", "scontrol"):
                (self.programs / program.name).symlink_to(program)
        self.config = self.home / "hub.yml"
        self.env = {"HOME": str(self.home), "PATH": str(self.programs), "KUBECONFIG": ""}
        self.env["ASAN_OPTIONS"] = os.environ["ASAN_OPTIONS"]

    def run(self, *words, typed=""):
        return gpusight(*words, env=self.env, cwd=self.home, input=typed)

    def init(self, *flags, typed=""):
        return self.run("init", *flags, "hub.yml", typed=typed)

    def keys(self):
        return yaml.safe_load(self.config.read_text())

    def write(self, name, text):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(text)

    def add_gpus(self, host):
        (self.programs / "nvidia-smi").symlink_to(host.bin / "nvidia-smi")

    def add_slurm(self, *nodes):
        folder = self.home.parent / "slurm"
        folder.mkdir()
        slurm.install(folder)
        slurm.answer(folder, sinfo=[slurm.NODE | node for node in nodes], squeue=[])
        self.env["PATH"] = f"{folder}:{self.programs}"
        return folder / "calls"

    def add_contexts(self, ports):
        """The first is the current one."""
        config = {
            "current-context": next(iter(ports)),
            "contexts": [{"name": name, "context": {"cluster": name, "user": "u"}} for name in ports],
            "clusters": [
                {"name": name, "cluster": {"server": f"http://127.0.0.1:{port}"}}
                for name, port in ports.items()
            ],
            "users": [{"name": "u", "user": {}}],
        }
        self.write(".kube/config", json.dumps(config))


@pytest.fixture
def machine(tmp_path):
    if gpusight("check", "--local").returncode == 0:
        pytest.skip("needs a machine with no GPU")
    return Machine(tmp_path)


@pytest.fixture
def api_servers(receiver):
    """Two that refuse everyone, and note who asked."""
    return [receiver(lambda request: (401, "no")) for _ in range(2)]


def port_of(server):
    return int(server.url.split(":")[2].split("/")[0])


def test_it_contacts_only_what_was_accepted(machine, site, api_servers):
    wanted, other = site.add("wanted"), site.add("other")
    machine.write(".ssh/config", site.config.read_text())
    calls = machine.add_slurm({})
    machine.add_contexts({"prod": port_of(api_servers[0]), "test": port_of(api_servers[1])})
    assert machine.init(typed="n\nNO\ny\nY\n\n").returncode == 0
    assert wanted.logins() and api_servers[1].requests
    assert not (other.logins() or api_servers[0].requests or calls.exists())
    holds(machine.keys(), **{"hosts": ["wanted"], "kube-context": ["test=test"]})
    assert "slurm" not in machine.keys()


def test_yes_takes_local_gpus_slurm_and_the_current_context_and_no_ssh_host(machine, site, api_servers):
    host = site.add("box", gpus=2)
    machine.write(".ssh/config", site.config.read_text())
    machine.add_gpus(host)
    machine.add_slurm({})
    machine.add_contexts({"prod": port_of(api_servers[0]), "test": port_of(api_servers[1])})
    said = machine.init("--yes", "--scrape-port", "1").stdout
    holds(machine.keys(), **{"local": True, "slurm": True, "kube-context": ["prod=prod"]})
    assert "hosts" not in machine.keys() and not host.logins() and not api_servers[1].requests
    assert "This machine has 2 GPUs (NVIDIA A100-PCIE-40GB)" in said
    assert "No exporter answers on 1 Slurm node: g1." in said and "gpusight-agent --listen :1\n" in said
    assert "Every source works" not in said and said.endswith(" hub --config hub.yml\n")


@pytest.mark.parametrize("kind", ["file", "dangling link"])
def test_it_never_writes_over_a_file(machine, site, kind):
    host = site.add("box")
    if kind == "file":
        machine.config.write_text("mine")
    else:
        machine.config.symlink_to(machine.home / "elsewhere")
    done = machine.init("--yes", "-H", "box", *site.flags)
    assert done.returncode == 2 and "hub.yml exists" in done.stderr and not host.logins()
    assert machine.config.read_text() == "mine" if kind == "file" else not machine.config.exists()


def test_a_question_with_no_answer_is_not_a_yes(machine):
    calls = machine.add_slurm({})
    done = machine.init(typed="perhaps\n")
    assert done.returncode == 1 and "Answer y or n." in done.stdout and "give --yes" in done.stderr
    assert not calls.exists() and not machine.config.exists()


def test_with_nothing_to_watch_it_writes_nothing_and_says_what_to_try(machine):
    done = machine.init("--yes")
    assert done.returncode == 1 and "--hosts gpu1,gpu2" in done.stderr and not machine.config.exists()


def test_the_ssh_config_is_read_as_people_write_it(machine):
    machine.write(".ssh/config", 'Include conf.d/*\r\nHOST=a "b" !c gpu* # d\r\n\r\n\tHost a e\r\nHost *\r\n')
    machine.write(".ssh/conf.d/lab", "Include ~/.ssh/config\nhost first -oProxyCommand=x\nMatch host f\n")
    assert "names 4 hosts: first, a, b, e." in machine.init(typed="done\n").stdout


def test_a_host_that_slurm_has_too_is_counted_once(machine, site):
    site.add("g1", gpus=2)
    site.add("desk")
    machine.add_slurm({"Gres": "gpu:a100:2"})
    said = machine.init("--yes", "--scrape-port", "1", "-H", "g1,desk,gone", *site.flags).stdout
    assert machine.keys()["hosts"] == ["ssh=desk", "g1", "gone"]
    assert "GPUs known: 3. Read: 3." in said and "No exporter answers" not in said


def test_contexts_get_plain_distinct_names_and_one_cluster_is_watched_once(machine, api_servers):
    first, second = map(port_of, api_servers)
    arn = "arn:aws:eks:eu-west-1:1:cluster/prod"
    machine.add_contexts({arn: first, "same": first, 'a: "b" #@prod': second})
    said = machine.init(typed="y\ny\n").stdout
    assert "'same' is left out" in said
    assert machine.keys()["kube-context"] == [f"prod={arn}", 'prod-2=a: "b" #@prod']
    assert "prod-2" in machine.run("check", "--config", "hub.yml").stdout


def test_the_price_line_that_it_offers_prices_the_model(machine, site, start_hub):
    machine.add_gpus(site.add("box"))
    assert "need a price: NVIDIA A100-PCIE-40GB." in machine.init("--yes").stdout
    machine.config.write_text(machine.config.read_text().replace("#- ", "- ").replace('=PRICE"', '=36"'))
    hub = start_hub("--config", machine.config, env=machine.env)
    [row] = eventually(lambda: [row for row in hub.items("report?by=model") if row["gpu_seconds"]])
    holds(row, cost=row["gpu_seconds"] / 100)


def test_check_names_the_models_that_the_prices_leave_out(machine, site):
    machine.add_gpus(site.add("box"))
    for price, is_named in ("H100=3", True), ("a100=2", False), ("H100=3,*=1", False):
        said = machine.run("check", "--price", price).stdout
        assert ("need a price: NVIDIA A100-PCIE-40GB." in said) == is_named, price


def test_with_no_source_and_no_gpu_check_and_the_hub_tell_of_init(machine, start_hub):
    assert "gpusight init hub.yml" in machine.run("check").stdout
    assert "gpusight init" not in machine.run("check", "--local").stdout
    assert "gpusight init hub.yml" in start_hub(env=machine.env).log


def test_an_empty_hub_says_the_next_step_in_a_terminal(start_hub, tmp_path):
    (tmp_path / "targets").write_text("")
    hub = start_hub("--scrape-file", tmp_path / "targets")
    assert "gpusight init hub.yml" in gpusight("nodes", "--hub", hub.url).stdout


@pytest.mark.parametrize("has", ["nothing", "slurm", "kubeconfig"])
def test_make_run_tells_of_init_where_there_is_a_cluster(machine, has):
    if has == "slurm":
        machine.add_slurm({})
    if has == "kubeconfig":
        machine.add_contexts({"prod": 1})
    said = subprocess.run([ROOT / "scripts/run", "--help"], env=machine.env, capture_output=True, text=True)
    assert "No GPU was found" in said.stdout
    assert ("gpusight init hub.yml" in said.stdout) == (has != "nothing")
