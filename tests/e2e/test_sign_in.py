"""The ways in."""

import json
import os
import pwd
import shutil
import signal
import ssl
import subprocess
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from support import slurm
from support.base import BINARY, ROOT, conda_prefix, eventually, free_port, gpusight, holds, needs_root
from support.exporter import make_certificate
from support.hub import bearer, fetch, visit
from support.provider import Key, Provider
from support.slurm_lab import Slurm

PROXY = ["--auth-header", "X-User", "--auth-groups-header", "X-Groups", "--auth-proxy"]
JSON = {"Content-Type": "application/json"}


@pytest.fixture
def quiet(tmp_path):
    (tmp_path / "none.txt").write_text("# no targets\n")
    return ["--scrape-file", tmp_path / "none.txt", "--data", tmp_path / "data"]


def start_session(hub, token, **options):
    status, headers, _ = fetch(
        f"{hub.url}/api/v1/session", bearer(token) | JSON, "POST", body=b"{}", **options
    )
    assert status == 200
    return hub.seen_with({"Cookie": headers["Set-Cookie"].split(";")[0]}), headers["Set-Cookie"]


def test_a_personal_token_is_shown_once_kept_as_a_hash_and_ends_at_once(start_hub, quiet, tmp_path):
    hub = start_hub(*quiet, token="open-sesame")
    admin = ["--hub", hub.url, "--token-file", tmp_path / "hub-token"]
    token = gpusight("token", "create", "ana", "--note", "cron", *admin).stdout.strip()
    (tmp_path / "ana").write_text(token)
    holds(hub.items("tokens")[0], user="ana", note="cron", last_used_at=None)
    ana, (browser, _) = hub.seen_with(bearer(token)), start_session(hub, token)
    holds(ana.get("me"), name="ana", role="member", groups=[])
    assert "member" in gpusight("whoami", "--hub", hub.url, "--token-file", tmp_path / "ana").stdout
    bens = hub.send("tokens", {"user": "ben"})[1]
    assert [ana.send("tokens", {"user": user})[0] for user in ("ben", "ana", "\x1b[2J")] == [403, 200, 400]
    assert ana.send(f"tokens/{bens['id']}", method="DELETE")[0] == 404
    assert [item["user"] for item in ana.items("tokens")] == ["ana", "ana"]
    hub.stop()
    kept = b"".join(path.read_bytes() for path in (tmp_path / "data").iterdir()) + hub.log.encode()
    assert token[9:].encode() not in kept and browser.headers["Cookie"].split("=")[1].encode() not in kept
    hub = start_hub(*quiet, token="open-sesame")
    admin[1], ana, browser = hub.url, hub.seen_with(ana.headers), hub.seen_with(browser.headers)
    first = hub.items("tokens")[0]
    assert first["last_used_at"] == pytest.approx(time.time(), abs=120) and browser.get("me")["name"] == "ana"
    listed = gpusight("token", "list", *admin).stdout
    assert first["id"] in listed and "1970-" not in listed
    assert gpusight("token", "revoke", first["id"], *admin).returncode == 0
    assert (ana.status("me"), browser.status("me")) == (401, 401)
    assert "revoke_token" in gpusight("audit", *admin).stdout
    hub.stop(signal.SIGKILL)
    hub = start_hub(*quiet, token="open-sesame")
    assert hub.seen_with(ana.headers).status("me") == 401
    holds(hub.items("audit")[0], action="revoke_token", subject=f"{first['id']} of ana", way="token-file")


def test_a_token_ends_with_the_token_that_made_it(start_hub, quiet):
    flags = [*quiet, "--admins", "chief"]
    hub = start_hub(*flags, token="open-sesame")

    def made_by(maker, **asked):
        status, token = maker.send("tokens", asked)
        assert status == 200, token
        return hub.seen_with(bearer(token["token"])), token

    def descendants(first, token):
        child = made_by(first, seconds=86400)[0]
        browser = start_session(hub, token["token"])[0]
        return [first, child, made_by(child)[0], browser, made_by(browser)[0], made_by(child, user="ben")[0]]

    def statuses(people):
        return {hub.seen_with(person.headers).status("me") for person in people}

    lasting, token = made_by(hub, user="chief")
    family, stranger = descendants(lasting, token), made_by(hub, user="chief")[0]
    brief, brief_token = made_by(hub, user="chief", seconds=4)
    assert made_by(brief)[1]["expires_at"] == brief_token["expires_at"]
    brief_family = descendants(brief, brief_token)
    hub.stop(signal.SIGKILL)
    hub = start_hub(*flags, token="open-sesame")
    eventually(lambda: statuses(brief_family) == {401})
    assert statuses(family) == {200}
    assert hub.send(f"tokens/{token['id']}", method="DELETE")[0] == 200
    assert statuses(family) == {401} and hub.get("tokens")["total"] == 1
    hub.stop(signal.SIGKILL)
    hub = start_hub(*flags, token="open-sesame")
    assert statuses(family) == {401} and statuses([stranger]) == {200}


@pytest.mark.parametrize(
    "role, flag", [("admin", "--admins="), ("viewer", "--viewers="), ("lead", "--leads=vision=")]
)
def test_a_slurm_account_gives_a_role_only_where_it_is_named_as_one(played, role, flag):
    accounts = "Account|User|ParentName|GrpTRES\nops||root|\nops|eve||\nstaff||root|\nstaff|ana||\n"
    hub = played({"sacctmgr": accounts}, flag + "@ops,@slurm:staff", *PROXY, "127.0.0.1", token="t")

    def me(user, groups=""):
        return hub.seen_with({"X-User": user, "X-Groups": groups}).get("me")

    eventually(lambda: me("eve")["groups"] == ["ops"])
    assert me("eve")["role"] == me("ben", "staff, slurm:staff")["role"] == "member"
    assert me("ana")["role"] == me("ben", "ops")["role"] == role


def test_restoring_a_backup_does_not_bring_back_a_revoked_token(start_hub, quiet, tmp_path):
    data = ["--data", tmp_path / "data"]
    hub = start_hub(*quiet, token="open-sesame")
    kept, revoked = (hub.send("tokens", {"user": user})[1] for user in ("ana", "ben"))
    assert gpusight("backup", *data, tmp_path / "copy.db").returncode == 0
    assert hub.send(f"tokens/{revoked['id']}", method="DELETE")[0] == 200
    hub.stop(signal.SIGKILL)
    assert gpusight("restore", *data, tmp_path / "copy.db").returncode == 0
    hub = start_hub(*quiet, token="open-sesame")
    assert [hub.seen_with(bearer(one["token"])).status("me") for one in (kept, revoked)] == [200, 401]


def test_naming_an_account_in_a_job_shows_its_present_jobs_and_not_its_past_or_its_bills(played, tmp_path):
    def of(number, user):
        return slurm.running(number, UserName=user, Account="vision", **{"tres-alloc": "gres/gpu=1"})

    jobs = [of(1, "eve"), of(2, "ana"), of(3, "ben")]
    hub = played({"squeue": jobs}, "--price", "2", "--budgets", "vision=5000", token="open-sesame")
    eve = hub.seen_with(bearer(hub.send("tokens", {"user": "eve"})[1]["token"]))
    hub.wait("report?by=user", 3)
    slurm.answer(tmp_path, squeue=jobs[:2])
    hub.wait("workloads?state=running", 2)
    assert eve.get("me")["groups"] == ["vision"]
    assert [eve.status(f"workloads/slurm:{number}") for number in (1, 2, 3)] == [200, 200, 404]
    assert [row["key"] for row in eve.items("report?by=user")] == ["eve"]
    assert eve.items("budgets") == [] != hub.items("budgets")


def test_sessions_and_tokens_expire_and_a_session_ends_with_the_hubs_token(start_hub, quiet, tmp_path):
    hub = start_hub(*quiet, token="open-sesame")
    brief = hub.send("tokens", {"user": "ana", "seconds": 5})[1]["token"]
    anas, admins = start_session(hub, brief)[0], start_session(hub, "open-sesame")[0]
    eventually(lambda: anas.status("me") == 401)
    assert hub.seen_with(bearer(brief)).status("me") == 401 and admins.get("me")["role"] == "admin"
    assert hub.seen_with(bearer(admins.headers["Cookie"].split("=")[1])).status("me") == 401
    (tmp_path / "hub-token").write_text("another")
    assert admins.status("me") == 401
    hub = start_hub(*quiet[:2], "--session-length", "1s", token="open-sesame")
    browser, _ = start_session(hub, "open-sesame")
    eventually(lambda: browser.status("me") == 401)


def test_the_cookie_is_guarded_and_another_site_cannot_write(start_hub, quiet, tmp_path):
    cert, key = make_certificate(tmp_path)
    secure = start_hub(*quiet[:2], "--tls-cert", cert, "--tls-key", key, token="t")
    _, cookie = start_session(secure, "t", context=ssl.create_default_context(cafile=cert))
    assert cookie.endswith("HttpOnly; SameSite=Lax; Secure")
    hub = start_hub(*quiet, *PROXY, "127.0.0.1", token="t")
    for browser in start_session(hub, "t")[0].headers, {"X-User": "ana"}:
        for sent, status in [
            ({"Origin": "http://evil.example"}, 403),
            ({"Origin": "null"}, 403),
            ({"Sec-Fetch-Site": "same-site"}, 403),
            ({"Content-Type": "text/plain"}, 415),
            ({"Origin": hub.url}, 200),
        ]:
            assert hub.seen_with(browser | sent).send("tokens", {"user": "ana"})[0] == status, sent
    assert hub.get("tokens")["total"] == 2


def test_guesses_are_slowed_and_hold_up_nobody_else(start_hub, quiet):
    hub = start_hub(*quiet, token="open-sesame")
    ana = hub.seen_with(bearer(hub.send("tokens", {"user": "ana"})[1]["token"]))
    with ThreadPoolExecutor(60) as pool:
        guesses = pool.map(lambda n: hub.seen_with(bearer(n)).status("me"), range(60))
        assert ana.status("me") == 200
        assert visit(hub, "/api/v1/me", source="127.0.0.2", headers=hub.headers.items())[0] == 200
        assert set(guesses) == {401, 429}
    assert hub.status("me") == 200


def test_a_header_is_believed_only_from_the_proxy(start_hub, quiet):
    hub = start_hub(
        *quiet,
        *PROXY,
        "127.0.0.2/31,::1",
        "--admins",
        "@ops",
        "--email-domains",
        "lab.example",
        "--groups",
        "vision=ana",
    )

    def me(source, *headers):
        status, _, _, text = visit(hub, "/api/v1/me", source=source, headers=headers)
        return json.loads(text) if status == 200 else status

    assert me("127.0.0.1") == me("127.0.0.3") == me("127.0.0.4", ("X-User", "ana")) == 401
    assert me("127.0.0.1", ("X-User", "ana"), ("X-Forwarded-For", "127.0.0.2")) == 401
    assert me("127.0.0.2", ("X-User", "ana"), ("x-user", "ben")) == me("127.0.0.2", ("X-User", " ")) == 401
    holds(
        me("127.0.0.3", ("x-user", "Ana@Lab.Example"), ("X-Groups", "a, b")),
        name="ana",
        role="member",
        groups=["vision", "a", "b"],
    )
    holds(me("127.0.0.2", ("X-User", "ana@lab.example.org")), name="ana@lab.example.org", groups=[])
    holds(me("127.0.0.2", ("X-User", "ben"), ("X-Groups", "ops")), role="admin")
    assert me("127.0.0.2", ("X-User", "@ops")) == 401


def test_roles_are_reloaded_and_bad_settings_name_their_fix(start_hub, quiet, tmp_path):
    config = tmp_path / "hub.yml"
    config.write_text("admins: [ana]\n")
    hub = start_hub(*quiet, *PROXY, "127.0.0.1", "--config", config)
    ana = hub.seen_with({"X-User": "ana"})
    assert ana.get("me")["role"] == "admin"
    config.write_text("leads: {vision: [ana, ben]}\nvisibility: Own\n")
    hub.process.send_signal(signal.SIGHUP)
    eventually(lambda: holds(ana.get("me"), role="lead", leads=["vision"], visibility="own"))
    for flags, said in [
        (["--auth-header", "X"], "needs --auth-proxy"),
        (["--auth-header", "X", "--auth-proxy", "10.0.0.0/33"], "not an IP address"),
        (["--oidc-issuer", "https://127.0.0.1:1"], "needs --oidc-client-id"),
        (["--visibility", "some"], "own, group or all"),
        (["--leads", "vision"], "GROUP=USER"),
        (["--auth-munge", "--no-auth"], "remove one"),
    ]:
        done = gpusight("hub", "--demo", *flags)
        assert done.returncode == 2 and said in done.stderr
    open_hub = start_hub(*quiet[:2])
    assert open_hub.get("me")["role"] == "admin" and open_hub.send("tokens", {"user": "ana"})[0] == 200


def test_only_a_signed_current_id_token_for_this_sign_in_is_taken(start_hub, quiet, tmp_path, cleanup):
    provider, other = Provider(tmp_path), Key(tmp_path, "second")
    cleanup(provider.stop)
    hub = start_hub(
        *quiet,
        "--oidc-issuer",
        provider.url,
        "--oidc-client-id",
        "gpusight",
        "--email-domains",
        "lab.example",
    )

    def sign_in(make_token, state=None, keeps_cookie=True):
        _, url, cookie, _ = visit(hub, "/auth/login")
        provider.asked, provider.make_token = dict(urllib.parse.parse_qsl(url.split("?")[1])), make_token
        status, _, session, text = visit(
            hub, f"/auth/callback?code=c0de&state={state or provider.asked['state']}", cookie * keeps_cookie
        )
        assert (status, bool(session)) in [(303, True), (401, False)]
        return hub.seen_with({"Cookie": session}).get("me") if session else text

    def changed(**fields):
        fields = {"email": "ana@lab.example", "email_verified": True} | fields
        return lambda claims: provider.key.sign(
            {name: value for name, value in (claims | fields).items() if value is not None}
        )

    holds(sign_in(changed(groups=["/vision"])), name="ana", groups=["vision"], way="oidc")
    holds(sign_in(changed(preferred_username=None, email="ben@lab.example", aud=["gpusight"])), name="ben")
    for make_token, said in [
        (changed(exp=time.time() - 60), "has expired"),
        (changed(exp=None), "has expired"),
        (changed(nbf=time.time() + 600), "not valid yet"),
        (changed(aud="another"), "another client"),
        (changed(aud=["gpusight", "another"], azp="another"), "another client"),
        (changed(iss="http://127.0.0.1:1"), "another issuer"),
        (changed(nonce="old"), "not for this sign-in"),
        (changed(email="ana@evil.example"), "--email-domains"),
        (changed(preferred_username=None, email="ana@lab.example", email_verified=False), "not verified"),
        (changed(email=None), "gives no address"),
        (lambda claims: provider.key.sign(claims, "none"), "not signed"),
        (lambda claims: provider.key.sign(claims, "HS256"), "not signed"),
        (lambda claims: other.sign(claims, kid="first"), "not signed"),
        (other.sign, "not signed"),
        (lambda claims: "a.b", "not signed"),
    ]:
        assert said in sign_in(make_token)
    assert "another browser" in sign_in(changed(), state="forged")
    assert "another browser" in sign_in(changed(), keeps_cookie=False)
    provider.key = other
    holds(sign_in(changed()), name="ana")
    assert "c0de" not in hub.log and "eyJ" not in hub.log and hub.status("cluster") == 401


def test_check_names_a_wrong_issuer_secret_or_redirect_address(spawn, tmp_path):
    port = free_port()
    provider = spawn(
        "node",
        ROOT / "tests/oidc/provider.js",
        port,
        "https://gpus.lab.example/auth/callback",
        stdout=subprocess.PIPE,
    )
    assert provider.stdout.readline() == b"ready\n"
    (tmp_path / "right").write_text("s3cret+/&\n")
    (tmp_path / "wrong").write_text("guess\n")
    right = {
        "oidc-issuer": f"http://127.0.0.1:{port}/",
        "oidc-client-id": "gpusight",
        "oidc-secret-file": tmp_path / "right",
        "public-url": "https://gpus.lab.example",
    }
    for change, status, said in [
        ({}, 0, "accepts the client"),
        ({"oidc-issuer": f"http://127.0.0.1:{port}/realms/lab"}, 1, "check --oidc-issuer"),
        ({"oidc-issuer": f"http://localhost:{port}"}, 1, f"calls itself http://127.0.0.1:{port}"),
        ({"oidc-secret-file": tmp_path / "wrong"}, 1, "--oidc-secret-file"),
        (
            {"public-url": "https://other.lab.example"},
            1,
            "refuses the redirect address https://other.lab.example/auth/callback",
        ),
    ]:
        done = gpusight("check", "--demo", *(f"--{name}={value}" for name, value in (right | change).items()))
        assert done.returncode == status and said in done.stdout and "s3cret" not in done.stdout + done.stderr


def test_provision_gives_prometheus_a_way_in(start_hub, tmp_path):
    for _ in range(2):
        assert (
            gpusight(
                "provision", tmp_path / "stack", "--demo", *PROXY, "127.0.0.1", "--leads", "vision=ana"
            ).returncode
            == 0
        )
    [job] = yaml.safe_load((tmp_path / "stack/prometheus.yml").read_text())["scrape_configs"]
    token = tmp_path / job["authorization"]["credentials_file"]
    hub = start_hub("--config", tmp_path / "stack/hub.yml")
    assert token.stat().st_mode & 0o77 == 0 and hub.seen_with(bearer(token.read_text().strip())).text(
        "/metrics"
    )
    prometheus = hub.seen_with(bearer(token.read_text().strip()))
    assert prometheus.get("me")["role"] == "viewer"
    refused = [prometheus.send(route)[0] for route in ("statements/last/close", "tokens", "session")]
    assert refused == [403, 403, 400]
    assert hub.seen_with({"X-User": "ana"}).get("me")["role"] == "lead"


def test_the_chart_passes_on_a_provider_and_its_secret():
    settings = "hub.oidc.issuer=https://id.lab.example,hub.oidc.clientId=7,"
    settings += "hub.oidc.existingSecret=sso,hub.config.admins=ana"
    text = subprocess.check_output(
        [conda_prefix("kube") / "bin/helm", "template", ROOT / "deploy/helm/gpusight", "--set", settings]
    )
    [pod] = [
        made["spec"]["template"]["spec"] for made in yaml.safe_load_all(text) if made["kind"] == "Deployment"
    ]
    assert pod["containers"][0]["args"][-3:] == [
        "--oidc-issuer=https://id.lab.example",
        "--oidc-client-id=7",
        "--oidc-secret-file=/oidc/client-secret",
    ]
    assert {"name": "oidc", "secret": {"secretName": "sso"}} in pod["volumes"] and b"admins: ana" in text


def test_the_chart_gives_prometheus_only_a_viewers_token():
    def render(settings):
        command = [conda_prefix("kube") / "bin/helm", "template", ROOT / "deploy/helm/gpusight", "--set"]
        done = subprocess.run([*command, f"serviceMonitor.enabled=true,{settings}"], capture_output=True)
        return (done.stdout + done.stderr).decode()

    own = render("hub.existingSecret=")
    assert "key: viewer-token}" in own and "--viewer-token-file=/secret/viewer-token" in own
    assert "  viewer-token: " in own
    assert "give its key as hub.existingViewerKey" in render("hub.existingSecret=ours")
    given = render("hub.existingSecret=ours,hub.existingViewerKey=scrape")
    assert "{name: ours, key: scrape}" in given and "--viewer-token-file=/secret/scrape" in given


@needs_root
def test_on_slurm_each_unix_user_gets_their_own_card_and_not_the_others(start_hub, cleanup):
    lab = Slurm()
    cleanup(lab.stop)
    lab.folder.chmod(0o755)
    program = shutil.copy(BINARY, lab.folder)
    hub = start_hub(
        "--slurm",
        "--slurm-interval",
        "500ms",
        "--scrape-port",
        "1",
        "--auth-munge",
        "--admins",
        "root",
        env=lab.env,
    )

    def run_as(user, *command):
        who = pwd.getpwnam(user)
        return subprocess.run(
            command,
            user=who.pw_uid,
            group=who.pw_gid,
            cwd="/",
            env=os.environ | lab.env | {"GPUSIGHT_HUB": hub.url},
            capture_output=True,
            text=True,
        )

    jobs = {
        user: run_as(
            user,
            "sbatch",
            "--parsable",
            "--gres=gpu:1",
            "-J",
            f"of-{user}",
            "-o",
            "/dev/null",
            "--wrap",
            "sleep 600",
        ).stdout.strip()
        for user in ("daemon", "bin")
    }
    for user, other in ("daemon", "bin"), ("bin", "daemon"):
        eventually(lambda: f"of-{user}" in run_as(user, program, "job", jobs[user]).stdout)
        eventually(lambda: f"of-{other}" in run_as("root", program, "job", jobs[other]).stdout)
        refused = run_as(user, program, "job", jobs[other])
        assert refused.returncode == 1 and "no workload that you may see" in refused.stderr
        assert f"of-{other}" not in run_as(user, program, "jobs").stdout

    def ask(credential):
        status, _, text = fetch(f"{hub.url}/api/v1/me", {"Authorization": f"Munge {credential}"})
        return status, text

    def credential_for(payload):
        return run_as("bin", "munge", "-S", lab.folder / "run/munge.socket", "-s", payload).stdout.strip()

    port = hub.url.rsplit(":", 1)[1]
    once = credential_for(f"gpusight localhost:{port}")
    assert '"bin"' in ask(once)[1] and ask(once)[0] == 401
    for payload in ("gpusight 127.0.0.1:1", f"gpusight elsewhere:{port}", "a job's launch"):
        assert ask(credential_for(payload))[0] == 401
    assert hub.status("cluster") == 401
    assert "munged answers" in gpusight("check", "--demo", "--auth-munge", env=lab.env).stdout
