"""Sites below a host: blogs and accounts, whose site key goes on into the path."""

from urlnorm_df.definition.page import Page
from urlnorm_df.rules.model import Found, Site


def find(page: Page, host: str, path: str) -> Found[Site] | None:
    found_rules = page.rules.find_sites(None if page.has_port else host)
    return next((found for found in found_rules if found.rule.where.match(path)), None)


def after_skipped(path: str, site: Site) -> str:
    return "/" + "/".join(path.split("/")[site.skip + 1 :]) if site.skip else path
