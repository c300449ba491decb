"""Rule files with many hosts, in each way that they can be laid out."""

import json

import pyarrow as pa
import pytest

from tests.support import agreed_keys
from urlnorm_df import Profile, kernel
from urlnorm_df.rules import rules_of


def aliases(hosts):
    return "[aliases]\n" + "".join(f'"m.{host}" = "{host}"\n' for host in hosts)


def renames(hosts):
    return "[aliases]\n" + "".join(f'"{host}" = "{host}.example"\n' for host in hosts)


def wildcard_aliases(hosts):
    return "[aliases]\n" + "".join(f'"*.{host}" = "{host}"\n' for host in hosts)


def moved_wildcards(hosts):
    return "[aliases]\n" + "".join(f'"*.{host}" = "*.{host}.example"\n' for host in hosts)


def one_entry(hosts):
    return f'[[trackers]]\ndrop = ["from"]\nhosts = {json.dumps(hosts)}\n'


def two_entries(hosts):
    return one_entry(hosts) + one_entry(hosts).replace('"from"', '"via"')


def many_names(hosts):
    names = json.dumps(["from", *(f"name{number}" for number in range(len(hosts)))])
    return one_entry(hosts).replace('["from"]', names)


def equal_entries(hosts):
    return "".join(f'[[sites]]\nhosts = ["{host}"]\nsegments = 1\n' for host in hosts)


def different_entries(hosts):
    entry = '[[trackers]]\nhosts = ["{}"]\ndrop = ["from{}"]\n'
    return "".join(entry.format(host, number) for number, host in enumerate(hosts))


def different_rewrites(hosts):
    entry = '[[rewrites]]\nhosts = ["{}"]\npath = "/a/{{id}}"\nto_path = "/{}/{{id}}"\n'
    return "".join(entry.format(host, number) for number, host in enumerate(hosts))


def blanket_rewrites(hosts):
    return f"[[rewrites]]\ndrop_segments = 1\nhosts = {json.dumps(hosts)}\n"


LAYOUTS = [
    aliases,
    renames,
    wildcard_aliases,
    moved_wildcards,
    one_entry,
    two_entries,
    many_names,
    equal_entries,
    different_entries,
    different_rewrites,
    blanket_rewrites,
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_many_host_rules_run_in_the_kernel(layout, tmp_path, pytestconfig):
    hosts = [f"h{n}.example.com" for n in range(100_000 if pytestconfig.option.thorough else 2000)]
    path = tmp_path / "large.toml"
    path.write_text(layout(hosts))
    urls = [
        f"http://{prefix}{hosts[n]}/a/b?from=1&from{n}=2"
        for n in range(0, len(hosts), 97)
        for prefix in ("", "m.")
    ]
    changed = [a != b for a, b in zip(agreed_keys(urls, path), agreed_keys(urls), strict=True)]
    assert sum(changed) == len(urls) // 2
    assert kernel.key_array(pa.array(urls), ["n1url"], rules_of(Profile.load(path))).deferred == 0
