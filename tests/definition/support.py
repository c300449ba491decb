import re

import urlnorm_df as un
from tests.support import agreed_keys


def check_invariants(urls, profile):
    rows = [row for row in agreed_keys(urls, profile) if row["n1url"]]
    of_key = un.normalize([row["n1url"] for row in rows], profile=profile).to_pylist()
    of_curl = un.normalize([row["curl"] for row in rows], profile=profile).to_pylist()
    of_link = un.normalize([row["clean_url"] for row in rows], profile=profile).to_pylist()
    for row, again, fetched, linked in zip(rows, of_key, of_curl, of_link, strict=True):
        assert again == {"n1url": row["n1url"], "n2url": row["n2url"]}, row["curl"]
        assert fetched["n1url"] == row["n1url"], row["curl"]
        # A link loses the password of a URL inside it, where a key may hold it, or its digest.
        if not re.search(r"[/=][^/]*:[^/]*@", row["curl"].partition("//")[2]):
            assert linked["n1url"] == row["n1url"], row["curl"]
