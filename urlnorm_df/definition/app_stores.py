"""App stores: pages that name an app, and so get its key."""

from collections.abc import Iterator

from urlnorm_df.definition.page import Page
from urlnorm_df.definition.wrappers import take_text
from urlnorm_df.rules.model import APP_PREFIXES, AppStore, Found


def app_ids(page: Page) -> Iterator[tuple[str, bytes, Found[AppStore]]]:
    """What the app store rules offer: the start of an app key, an id, and the rule."""
    for found, captures in page.matches(page.rules.app_stores, page.host, page.desktop_host):
        take = found.rule.take
        app_id = take_text(page, take, captures)
        if app_id is not None and take.app:
            yield APP_PREFIXES[take.app], app_id, found
