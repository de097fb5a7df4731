"""EC2 discovery, against moto and local endpoints only."""

import json
import subprocess
import time

import botocore.session
import pytest

from support.aws import KEYS, NOWHERE, is_signed
from support.base import conda_prefix, eventually, free_port, holds, wait_for_port
from support.exporter import series


def page(*addresses, token=""):
    items = "".join(
        f"<item><instanceId>i-{n}</instanceId><instanceState><name>running</name></instanceState>"
        f"<privateIpAddress>{address}</privateIpAddress></item>"
        for n, address in enumerate(addresses)
    )
    listed = f"<reservationSet><item><instancesSet>{items}</instancesSet></item></reservationSet>"
    return (
        200,
        f"<DescribeInstancesResponse>{listed}<nextToken>{token}</nextToken></DescribeInstancesResponse>",
    )


@pytest.mark.parametrize("through_file", [False, True])
def test_running_instances_are_found_in_moto_by_tag_and_type(
    spawn, exporter, start_hub, tmp_path, through_file
):
    url = f"http://127.0.0.1:{(moto := free_port())}"
    spawn(conda_prefix("moto") / "bin/moto_server", "-H", "127.0.0.1", "-p", moto, stderr=subprocess.DEVNULL)
    wait_for_port(moto)
    ec2 = botocore.session.Session().create_client(
        "ec2", "eu-west-1", endpoint_url=url, aws_access_key_id="x", aws_secret_access_key="x"
    )
    vpc = ec2.create_vpc(CidrBlock="127.5.0.0/16")["Vpc"]["VpcId"]
    subnet = ec2.create_subnet(VpcId=vpc, CidrBlock="127.5.0.0/24", AvailabilityZone="eu-west-1b")["Subnet"][
        "SubnetId"
    ]
    ids = [
        ec2.run_instances(
            ImageId="ami-1",
            MinCount=1,
            MaxCount=1,
            InstanceType=kind,
            SubnetId=subnet,
            PrivateIpAddress=f"127.5.0.{10 + n}",
            TagSpecifications=[{"ResourceType": "instance", "Tags": [{"Key": "Name", "Value": name}]}],
        )["Instances"][0]["InstanceId"]
        for n, (kind, name) in enumerate(
            [("p4d.24xlarge", "Compute"), ("t3.micro", "Compute"), ("p4d.24xlarge", "Other")]
        )
    ]
    port = exporter(series(GPU_UTIL=1), host="127.5.0.10").address.split(":")[1]
    flags = [
        "--ec2-region",
        "eu-west-1",
        "--ec2-endpoint",
        url,
        "--ec2-interval",
        "300ms",
        "--scrape-port",
        port,
        "--ec2-filter",
        "tag:Name=Compute",
        "--ec2-filter",
        "instance-type=p4d.24xlarge,p5.48xlarge",
    ]
    filters = [
        {"name": "tag:Name", "values": ["Compute"]},
        {"name": "instance-type", "values": ["p4d.24xlarge"]},
    ]
    block = dict(region="eu-west-1", endpoint=url, port=int(port), refresh_interval="300ms", filters=filters)
    (tmp_path / "p.yml").write_text(
        json.dumps({"scrape_configs": [{"job_name": "dcgm", "ec2_sd_configs": [block]}]})
    )
    hub = start_hub(*(["--scrape-file", tmp_path / "p.yml"] if through_file else flags), env=KEYS)
    hub.wait("gpus", 1)
    holds(
        hub.wait("nodes", 1)[0],
        instance_id=ids[0],
        instance_type="p4d.24xlarge",
        zone="eu-west-1b",
        instance_name="Compute",
    )
    ec2.stop_instances(InstanceIds=ids[:1])
    hub.wait("nodes", 0)


@pytest.fixture
def find(start_hub):
    return lambda ec2, env: start_hub(
        "--ec2-region",
        "eu-west-1",
        "--ec2-endpoint",
        ec2.url,
        "--ec2-interval",
        "300ms",
        "--scrape-port",
        "1",
        env=env,
    )


def test_pages_are_followed_through_throttling_and_a_failure_keeps_the_list(receiver, find):
    def answer(request):
        if len(ec2.requests) == 1:
            return (
                503,
                "<Response><Errors><Error><Code>RequestLimitExceeded</Code></Error></Errors></Response>",
            )
        return page("127.0.0.3") if b"NextToken=a%2Bb" in request.body else page("127.0.0.2", token="a+b")

    ec2 = receiver(answer)
    hub = find(ec2, KEYS)
    hub.wait("sources", 3)
    assert (
        is_signed(ec2.requests[0], "ec2") and ec2.requests[0].headers["X-Amz-Security-Token"] == "dummy-token"
    )
    ec2.answer = lambda request: (403, "<Response><Code>UnauthorizedOperation</Code></Response>")
    assert (
        "UnauthorizedOperation" in hub.source_error("eu-west-1")
        and len(hub.items("sources")) == 3
        and "dummy" not in hub.log
    )


@pytest.mark.parametrize("way", ["web identity", "profile", "container", "instance"])
def test_credentials_come_from_each_place_in_aws_order_and_are_renewed(receiver, find, tmp_path, way):
    def give(request):
        expiry = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 600))
        keys = dict(AccessKeyId="AK" + way[0], SecretAccessKey="dummy-secret", Expiration=expiry)
        if b"WebIdentityToken=jwt" in request.body:
            return 200, "<R>" + "".join(f"<{key}>{value}</{key}>" for key, value in keys.items()) + "</R>"
        if request.method == "PUT":
            return 200, "pass"
        allowed = "pass" in (request.headers["x-aws-ec2-metadata-token"], request.headers["Authorization"])
        return (200, "role" if request.path.endswith("/") else json.dumps(keys)) if allowed else (401, "")

    issuer, ec2 = receiver(give), receiver(lambda request: page("127.0.0.2"))
    (tmp_path / "jwt").write_text("jwt")
    (tmp_path / "ini").write_text(
        "[default]\r\naws_access_key_id = AKp\r\naws_secret_access_key=dummy-secret\r\n"
    )
    ways = {
        "web identity": {
            "AWS_WEB_IDENTITY_TOKEN_FILE": f"{tmp_path}/jwt",
            "AWS_ROLE_ARN": "arn",
            "AWS_ENDPOINT_URL_STS": issuer.url,
        },
        "profile": {"AWS_SHARED_CREDENTIALS_FILE": f"{tmp_path}/ini"},
        "container": {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": issuer.url + "/c",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": "pass",
        },
        "instance": {"AWS_EC2_METADATA_SERVICE_ENDPOINT": issuer.url},
    }
    find(
        ec2,
        NOWHERE
        | {key: value for later in list(ways)[list(ways).index(way) :] for key, value in ways[later].items()},
    )
    eventually(lambda: len(ec2.requests) > 2)
    assert is_signed(ec2.requests[-1], "ec2", "AK" + way[0]) and (
        way == "profile" or len(issuer.requests) > 2
    )


def test_a_credential_process_is_run_again_as_its_keys_expire_and_its_failure_is_told(
    receiver, find, tmp_path
):
    ec2, printed = receiver(lambda request: page("127.0.0.2")), tmp_path / "the keys"
    (tmp_path / "config").write_text(f'[profile lab]\ncredential_process = cat "{printed}"\n')
    hub = find(ec2, NOWHERE | {"AWS_CONFIG_FILE": f"{tmp_path}/config", "AWS_PROFILE": "lab"})

    def says(words):
        eventually(lambda: words in (hub.items("sources?kind=ec2")[0]["error"] or ""), 60)

    says("failed with status 1 (cat:")
    printed.write_text("dummy-secret")
    says("prints no JSON")
    for name in "AKfirst", "AKsecond":
        expiry = time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(time.time() + 600))
        printed.write_text(
            json.dumps(
                dict(
                    Version=1,
                    AccessKeyId=name,
                    SecretAccessKey="dummy-secret",
                    SessionToken="t",
                    Expiration=expiry,
                )
            )
        )
        eventually(lambda: name in ec2.requests[-1].headers["Authorization"], 60)
        assert (
            is_signed(ec2.requests[-1], "ec2", name)
            and ec2.requests[-1].headers["X-Amz-Security-Token"] == "t"
        )
    assert "dummy-secret" not in hub.log
