"""What the threads and the hosts of one profile share."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import urlnorm_df as un
from tests.rules.support import check
from tests.support import run_python
from urlnorm_df import Profile, RuleError
from urlnorm_df.rules import rules_of
from urlnorm_df.rules.sharing import building

HOSTS = [f"h{number}.jp" for number in range(50)]


def test_threads_that_name_one_file_get_one_profile(tmp_path):
    path = tmp_path / "my.toml"
    path.write_text("[aliases]\n" + "".join(f'"h{n}.jp" = "a.jp"\n' for n in range(3000)))
    with ThreadPoolExecutor(4) as pool:
        profiles = list(pool.map(Profile.load, [path] * 4))
    assert len(set(map(id, profiles))) == 1


def test_building_one_profile_does_not_hold_up_another():
    slow, other = Profile({}), Profile({})
    with ThreadPoolExecutor(1) as pool, building(rules_of(slow)):
        key = pool.submit(un.first_normalize_url, "http://a.jp", profile=other)
        assert key.result(timeout=30) == "http://a.jp/"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_a_thread_builds_can_build():
    code = """
import os, signal, threading, urlnorm_df as un
from urlnorm_df.rules import rules_of
from urlnorm_df.rules.sharing import building
held, forked = threading.Event(), threading.Event()
def hold():
    with building(rules_of(un.Profile.load("standard"))):
        held.set()
        forked.wait()
threading.Thread(target=hold).start()
held.wait()
if os.fork() == 0:
    signal.alarm(30)
    print(un.first_normalize_url("http://a.jp"), flush=True)
    os._exit(0)
forked.set()
os.wait()
"""
    assert run_python(code).stdout == "http://a.jp/\n"


def test_hosts_with_the_same_entries_share_one_merged_rule():
    first = {"hosts": HOSTS, "drop": ["a", "b"]}
    parent = Profile({"extends": "none", "trackers": [first, {"hosts": HOSTS, "drop": ["c"]}]})
    removal = {"trackers": [{"hosts": HOSTS, "drop": ["b"]}]}
    profile = Profile({"extends": parent, "remove": removal})
    # A copy for each host would make a file of many hosts and many names quadratic.
    assert len({id(rule) for (rule,) in rules_of(profile).trackers.values()}) == 1
    check(profile, {f"{host}?a=1&b=2&c=3": f"{host}/?b=2" for host in HOSTS})


def test_a_host_with_one_more_entry_does_not_share_its_result():
    shared = [{"hosts": HOSTS, "drop": [name]} for name in "ab"]
    profile = Profile({"trackers": [*shared, {"hosts": "h7.jp", "drop": ["c"]}]})
    check(profile, {f"{h}?a=1&c=3": f"{h}/" + ("" if h == "h7.jp" else "?c=3") for h in HOSTS})
    with pytest.raises(RuleError, match=r"two trackers entries for 'h7\.jp'"):
        Profile({"trackers": [*shared, {"hosts": "h7.jp", "keep": ["a"]}]})


def test_entries_that_share_a_path_keep_their_own_anchor_and_exceptions():
    rules = """
        trackers = [
            { hosts = "a.jp", path = "/{id}", unless = { id = "x" }, drop = "t" },
            { hosts = "b.jp", path = "/{id}", drop = "t" },
            { hosts = "c.jp", path_starts = "/{id}", drop = "t" },
        ]
    """
    expected = {
        "a.jp/x?t=1": "a.jp/x/?t=1",
        "a.jp/y?t=1": "a.jp/y/",
        "b.jp/x?t=1": "b.jp/x/",
        "b.jp/x/y?t=1": "b.jp/x/y/?t=1",
        "c.jp/x/y?t=1": "c.jp/x/y/",
    }
    check(rules, expected)
