import json
import tomllib

import pytest

import urlnorm_df as un


class Trial:
    """A made-up list, imported and loaded."""

    def __init__(self, path, extends):
        self.imported = un.import_rules(path, extends=extends)
        self.profile = un.Profile(tomllib.loads(self.imported.toml))
        self.reasons = [each.reason for each in self.imported.skipped]

    def key(self, url):
        return un.first_normalize_url(url, profile=self.profile)

    def drops(self, address, pair="p=1"):
        return pair not in self.key(f"http://{address}?{pair}")


@pytest.fixture
def trial(tmp_path):
    """Takes lines of filters, or entries of Brave's."""

    def run(*lines, extends="standard"):
        text = "\n".join(lines) if isinstance(lines[0], str) else json.dumps(lines)
        (tmp_path / "list").write_text(text, encoding="utf-8")
        return Trial(tmp_path / "list", extends)

    return run
