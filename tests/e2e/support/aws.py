"""Dummy AWS settings, and botocore as the judge of signatures."""

import re

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

# Nothing may fall through to a real file or address.
NOWHERE = {
    name: ""
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_WEB_IDENTITY_TOKEN_FILE")
}
NOWHERE |= {"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "", "AWS_CONTAINER_CREDENTIALS_FULL_URI": ""}
NOWHERE |= {"AWS_SHARED_CREDENTIALS_FILE": "/dev/null", "AWS_CONFIG_FILE": "/dev/null"}
NOWHERE |= {
    "AWS_EC2_METADATA_SERVICE_ENDPOINT": "http://127.0.0.1:1",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
}
KEYS = NOWHERE | {
    "AWS_ACCESS_KEY_ID": "AKDUMMY",
    "AWS_SECRET_ACCESS_KEY": "dummy-secret",
    "AWS_SESSION_TOKEN": "dummy-token",
}


def is_signed(request, service, key="AKDUMMY"):
    names, signature = re.search(
        r"SignedHeaders=(.*), Signature=(\w+)", request.headers["Authorization"]
    ).groups()
    headers = {name: request.headers[name] for name in names.split(";")}
    theirs = AWSRequest(request.method, f"http://{headers['host']}{request.path}", headers, request.body)
    theirs.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials(key, "dummy-secret"), service, "eu-west-1")
    expected = signer.signature(signer.string_to_sign(theirs, signer.canonical_request(theirs)), theirs)
    return signature == expected and f"Credential={key}/" in request.headers["Authorization"]
