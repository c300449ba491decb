"""udfs/bigquery under uvicorn, sent what BigQuery's documentation says that it sends."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest

from tests.engines.cases import RULES
from tests.support import ROOT
from tests.udfs.support import URLS, keys_of, shown

pytestmark = pytest.mark.slow

UVICORN = [sys.executable, "-B", "-m", "uvicorn", "--app-dir", ROOT / "udfs/bigquery", "app:app"]
FUNCTION = re.compile(
    r"FUNCTION urlnorm\.(\w+)\(url STRING\) RETURNS (\w+)\n[^;]*"
    r"user_defined_context = \[\('key', '(\w+)'\), \('profile', '([\w-]+)'\)\]\);"
)
FUNCTIONS = FUNCTION.findall((ROOT / "udfs/bigquery/functions.sql").read_text())
CONTEXT = {"key": "n1url", "profile": "standard-2"}
PRIVATE = "https://example.com/private"
LIMIT = 16 << 20


def serve(folder, **variables):
    log = folder / "log.txt"
    with socket.create_server(("127.0.0.1", 0)) as listener, log.open("w") as output:
        port, number = listener.getsockname()[1], listener.fileno()
        server = subprocess.Popen(
            [*UVICORN, "--fd", str(number)],
            pass_fds=[number],
            cwd=folder,
            env=os.environ | variables,
            stdout=output,
            stderr=output,
        )
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as web:
            yield web
    finally:
        server.terminate()
        server.wait()
    assert not re.search("example.com|Traceback", log.read_text())


@pytest.fixture(scope="module")
def rule_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("bigquery") / "ours.toml"
    path.write_text(RULES)
    return path


@pytest.fixture(scope="module")
def client(rule_file):
    yield from serve(rule_file.parent)


@pytest.fixture
def client_with_our_rules(rule_file, tmp_path):
    (tmp_path / "ours.toml").write_text(RULES)
    yield from serve(tmp_path, URLNORM_PROFILES="web-2,ours.toml")


def batch(calls, context=CONTEXT):
    return json.dumps(
        {
            "requestId": "1",
            "caller": "//bigquery.googleapis.com/projects/ads/jobs/ads:US.job",
            "sessionUser": "kim@example.com",
            "userDefinedContext": context,
            "calls": calls,
        }
    ).encode()


def replies(client, urls, **context):
    response = client.post("/", content=batch([[url] for url in urls], CONTEXT | context))
    assert response.status_code == 200
    # As a reader that keeps numbers in doubles would see them.
    return response.json(parse_int=float)["replies"]


def refusal(client, body):
    response = client.post("/", content=body)
    assert response.status_code == 400
    assert len(response.content) < 1000
    assert "private" not in response.text
    return response.json()["errorMessage"]


def test_each_function_in_the_sql_and_the_guide(client):
    functions = [*FUNCTIONS, *FUNCTION.findall(shown("BigQuery", "sql"))]
    assert [name for name, *_ in functions] == ["n1url", "n2url", "n1hash", "n2hash", "N1URL"]
    for name, kind, key, profile in functions:
        read = {"STRING": str, "INT64": int}[kind]
        found = replies(client, URLS, key=key, profile=profile)
        expected = keys_of(URLS, name.lower(), profile)
        assert [None if value is None else read(value) for value in found] == expected


def test_a_hash_is_a_number_only_while_a_double_holds_it(client):
    urls = [f"example.com/{number}" for number in range(20_000)]
    exact = [abs(value) <= 2**53 for value in keys_of(urls, "n1hash")]
    assert set(exact) == {True, False}
    assert [isinstance(value, float) for value in replies(client, urls, key="n1hash")] == exact


@pytest.mark.parametrize("key", ["clean_url", "url_domain", "url_error"])
def test_other_keys(client, key):
    assert replies(client, URLS, key=key, profile="web-3") == keys_of(URLS, key, "web-3")


def test_rows_without_keys_do_not_fail_their_batch(client):
    assert replies(client, []) == []
    assert replies(client, [None]) == [None]
    urls = ["a.jp/\ud800", "a.jp/" + "a" * 5_000_000, "a.jp"]
    assert replies(client, urls) == [None, None, "http://a.jp/"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "not valid JSON"),
        (batch([[PRIVATE]])[:-3], "not valid JSON"),
        (batch([[PRIVATE]]).replace(b"private", b"private\xff"), "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[]", "list of calls"),
        (b"{}", "list of calls"),
        (batch(PRIVATE), "list of calls"),
        *(
            (batch([[PRIVATE], call]), "one argument, a STRING")
            for call in [[], [PRIVATE, PRIVATE], [1], [True], [[PRIVATE]], "a", None, {"a": 1}]
        ),
        (b'{"calls": []}', "must have key and profile"),
        (batch([], {"key": "n1url", "profil": "web-3"}), "must have key and profile"),
        (batch([], CONTEXT | {"strict": "true"}), "must have key and profile"),
        (batch([], CONTEXT | {"key": PRIVATE}), "key must be one of n1url, n2url"),
        (batch([], CONTEXT | {"profile": ["web-3"]}), "profile must be one of"),
    ],
)
def test_a_bad_request_is_not_to_be_retried(client, body, cause):
    assert cause in refusal(client, body)


def test_a_request_cannot_name_a_file(client, rule_file):
    for name in rule_file.name, str(rule_file):
        message = refusal(client, batch([[PRIVATE]], CONTEXT | {"profile": name}))
        assert message == "the profile must be one of standard-2, web-3, momentum"


def test_the_operator_chooses_the_profiles(client_with_our_rules, rule_file):
    found = replies(client_with_our_rules, URLS, profile="ours.toml")
    assert found == keys_of(URLS, "n1url", rule_file) != keys_of(URLS, "n1url")
    assert refusal(client_with_our_rules, batch([])).endswith("one of web-2, ours.toml")


def test_a_request_may_be_as_large_as_the_limit(client):
    body = batch([["a.jp"]]).ljust(LIMIT)
    for content in body, iter([body]):
        assert client.post("/", content=content).json() == {"replies": ["http://a.jp/"]}


@pytest.mark.parametrize(
    ("header", "start"),
    [
        (("Content-Length", LIMIT + 1), b""),
        (("Transfer-Encoding", "chunked"), b"%x\r\n" % (LIMIT + 1) + b" " * (LIMIT + 1)),
    ],
)
def test_a_larger_one_is_refused_before_it_ends(client, header, start):
    with closing(HTTPConnection("127.0.0.1", client.base_url.port, timeout=60)) as connection:
        connection.putrequest("POST", "/")
        connection.putheader(*header)
        connection.endheaders(start)
        response = connection.getresponse()
        assert response.status == 413
        assert "lower max_batching_rows" in json.load(response)["errorMessage"]
