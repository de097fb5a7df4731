"""Mistakes in a config or on a command line: all are told, and each stops only the commands that it must."""

import re

import pytest
from support import slurm
from support.base import eventually, gpusight

# Each line has one mistake, and these words must be said of it.
WRONG_LINES = [
    ("intervall: 5s", "did you mean 'interval'?"),
    ("idle-after: 5", "has no unit"),
    ("interval: 2h", "out of range"),
    ("retention: 13m", "write 396d"),
    ("max-disk: lots", "not a size"),
    ("timezone: Mars/Olympus", "Mars/Olympus"),
    ("price: H100=cheap", "cheap"),
    ("price: A10=1,a10=10", "'a10' has two prices, 1 and 10"),
    ("price: L4=1.80 hrs", "'L4=1.80 hrs' is not a price"),
    ("budgets: lab=5,lab=50", "'lab' has two budgets, 5 and 50"),
    ("webhook: URL", "only a placeholder"),
    ("prices: none.csv", "none.csv"),
    ("budgets: vision", "not a budget"),
    ("energy-price: much", "much"),
    ("groups: vision", "not a group"),
    ("separate-clusters: a b", "not a cluster's name"),
    ("threshold: hung.aftr=5m", "hung.after"),
    ("threshold: hung.after=soon", "not a duration"),
    ("exempt: everyone", "not an exemption"),
    ("topology-file: none.conf", "none.conf"),
    ("shard: 5/4", "not a shard"),
    ("username: a b", "not a user name"),
    ("ssh-config: none.ssh", "none.ssh"),
    ("hosts: gpu[9-1]", "backwards"),
    ("hostfile: none.txt", "none.txt"),
    ("scrape: ftp://a", "cannot be scraped"),
    ("scrape: b:99999", "65535"),
    ("scrape-token-file: none.token", "none.token"),
    ("slurm-host: 'login:x'", "not a port"),
    ("kubeconfig: none.kube", "none.kube"),
    ("ec2-filter: a=b", "--ec2-region"),
    ("prometheus: ftp://a", "http"),
    ("inference: nothing", "WORKLOAD=URL"),
    ("listen: 9480", "not an address and a port"),
    ("token-file: none.admin", "none.admin"),
    ("tls-cert: none.pem", "--tls-key"),
    ("oidc-client-id: hub", "needs --oidc-issuer"),
    ("auth-header: X-User", "needs --auth-proxy"),
    ("no-auth: true", "remove one"),
    ("visibility: some", "own, group or all"),
    ("leads: vision", "GROUP=USER"),
    ("webhook: ftp://a", "http"),
    ("route: kind=helth webhook=http://127.0.0.1:1", "not a kind"),
    ("public-url: ftp://a", "http"),
    ("remote-write: ftp://a", "http"),
    ("external-label: 1=2", "not a label"),
    ("currency: [EUR, USD]", "takes one value"),
    ("colour: blue", "unknown key 'colour'"),
]


@pytest.fixture
def config(tmp_path):
    def write(*lines):
        (tmp_path / "hub.yml").write_text("\n".join(lines) + "\n")
        return tmp_path / "hub.yml"

    return write


@pytest.fixture
def data(tmp_path, start_hub):
    """The folder of a hub that has run and stopped."""
    (tmp_path / "none-yet").write_text("")
    start_hub("--scrape-file", tmp_path / "none-yet", "--data", tmp_path / "data").stop()
    return tmp_path / "data"


def told(done):
    return [(int(line), words) for line, words in re.findall(r"hub\.yml: line (\d+): (.*)", done.stderr)]


@pytest.mark.parametrize("command", ["check", "hub"])
@pytest.mark.parametrize("order", [1, -1])
def test_every_mistake_is_told_once_with_its_line_and_in_order(config, command, order):
    wrong = WRONG_LINES[::order]
    done = gpusight(command, "--config", config(*(line for line, _ in wrong)))
    assert (done.returncode, done.stdout) == (2, "")
    assert [line for line, _ in told(done)] == list(range(1, len(wrong) + 1)), done.stderr
    for (_, said), (line, words) in zip(told(done), wrong):
        assert words in said, line
    assert done.stderr.splitlines()[len(wrong) :] == [
        f"gpusight: found {len(wrong)} mistakes in the settings; correct them and run the command again"
    ]


def test_each_entry_of_a_mapping_or_a_list_has_its_own_line(config):
    lines = ["price:", "  H100: x", "  A100: 2", "  L40S: y", "hosts:", "  - 'a:x'", "  - 'b:y'"]
    done = gpusight("check", "--config", config(*lines))
    assert [line for line, _ in told(done)] == [2, 4, 6, 7] and "found 4 mistakes" in done.stderr


def test_one_mistake_is_one_line(config):
    done = gpusight("check", "--config", config("demo: true", "retension: 30d"))
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_a_missing_file_that_a_hub_starts_without_is_a_warning(config):
    done = gpusight("check", "--config", config("demo: true", "smtp-password-file: none.txt"))
    assert done.returncode == 0 and re.search(r"warning: \S+ line 2: cannot open \S+none.txt", done.stderr)


@pytest.mark.parametrize("wrong", ["intervall: 5s", "colour: blue", "slurm-hots: a", "dat: /elsewhere"])
def test_the_stores_commands_warn_of_a_key_that_they_do_not_need_and_go_on(config, data, tmp_path, wrong):
    path = config(f"data: {data}", wrong, "retention: 5", "price: H100=cheap")
    for command in "backup", "restore":
        done = gpusight(command, tmp_path / "copy.db", "--config", path)
        assert done.returncode == 0 and "warning" in done.stderr, done.stderr
        assert [line for line, _ in told(done)] == [2]
    assert f"into {data}." in done.stdout
    assert "'nobody'" in gpusight("forget", "nobody", "--dry-run", "--config", path).stderr


@pytest.mark.parametrize("key", ["dat", "Date", "datadir", "data-dir", "dir", "folder", "store", "storage"])
def test_a_key_that_may_mean_data_never_leads_to_the_default_folder(config, data, tmp_path, key):
    path = config(f"{key}: {data}")
    copy = tmp_path / "copy.db"
    for command in ["backup", copy], ["restore", copy], ["forget", "ana"], ["token", "list"], ["nodes"]:
        done = gpusight(*command, "--config", path)
        assert done.returncode == 2 and re.search("['`]data['`]", told(done)[0][1]), done.stderr
    beside_listen = config(f"{key}: {data}", "listen: 127.0.0.1:1")
    assert gpusight("forget", "ana", "--config", beside_listen).returncode == 2
    assert not copy.exists()
    assert gpusight("backup", copy, "--config", path, "--data", data).returncode == 0


def test_a_config_that_is_not_yaml_stops_a_backup_and_names_the_way_around(tmp_path):
    (tmp_path / "hub.yml").write_text("price:\n\t- H100=3\n")
    done = gpusight("backup", "--config", tmp_path / "hub.yml", tmp_path / "copy")
    assert done.returncode == 2 and "line 2" in done.stderr and "give --data" in done.stderr


def test_a_typo_of_another_key_does_not_stop_a_backup_of_the_default_folder(config, data, tmp_path):
    (tmp_path / "home").mkdir()
    data.rename(tmp_path / "home/gpusight")
    path = config("hostfiel: hosts.txt", "colours: 3")
    done = gpusight(
        "backup", tmp_path / "copy.db", "--config", path, env={"XDG_STATE_HOME": str(tmp_path / "home")}
    )
    assert done.returncode == 0 and len(told(done)) == 2


def test_a_command_that_asks_a_hub_needs_only_the_keys_that_lead_to_it(config, start_hub):
    hub = start_hub("--demo")
    wrong = ["slurm-interval: 5", "prcie: H100=1", "idle-after: 5", "interval: 5", "colour: blue"]
    for command in "nodes", "report", "findings", "whoami":
        done = gpusight(command, "--config", config(f"hub: {hub.url}", *wrong))
        assert done.returncode == 0 and "warning" in done.stderr, done.stderr
    for needed in f"hubb: {hub.url}", "token-fil: a", "ca-file: [a, b]":
        assert gpusight("nodes", "--config", config(needed)).returncode == 2


def test_a_command_that_reads_the_sources_itself_needs_their_keys(config):
    assert gpusight("nodes", "--demo", "--config", config("retension: 30d")).returncode == 0
    done = gpusight("nodes", "--demo", "--config", config("slurm-interval: 5"))
    assert done.returncode == 2 and "must read the sources itself" in done.stderr


@pytest.mark.parametrize(
    "typed, advice",
    [
        ("job 412 413", "gpusight compare A B"),
        ("job 412 --json 413", "gpusight compare A B"),
        ("job", "`gpusight job ID`, where ID"),
        ("jobs 412", "gpusight job ID"),
        ("compare 1 2 3", "exactly two"),
        ("compare", "gpusight compare A B"),
        ("ack 1 2", "only one ID, so run it once for each"),
        ("ack 1 --note bad cable", "--note has spaces, put it in quotes"),
        ("ack", "gpusight incidents"),
        ("services a b", "only one NAME,"),
        ("close March 2026", "such as 2026-03"),
        ("maintenance a b --for 1h", "gpu1,gpu2"),
        ("backup a b", "--data"),
        ("token revoke", "id is missing"),
        ("token revoke a b", "one user or id at a time"),
        ("check hub.yml", "write --config before it"),
        ("nodes g1", "takes only flags"),
        ("nodes --json false", "--json=false"),
        ("nodes --limit 1 2", "--limit takes only one value"),
        ("gpus --node a b", "write --node again"),
        ("hub -H a b", "--hosts with commas"),
    ],
)
def test_an_extra_or_missing_argument_gets_advice_that_fits_the_command(typed, advice):
    done = gpusight(*typed.split())
    assert done.returncode == 2 and advice in done.stderr, done.stderr
    assert ("commas" in done.stderr) == typed.startswith(("hub", "maintenance"))


def test_a_model_that_only_slurm_names_has_been_seen(played):
    hub = played({"sinfo": [slurm.NODE]}, "--price", "H100=3,B200=5")
    eventually(lambda: "no GPU model named 'B200'" in hub.log)
    assert "'H100'" not in hub.log
