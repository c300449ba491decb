"""The Python half of the C library. It runs once, inside the host, at the first call."""

import os
import sys

from _urlnorm_c import ffi, lib

import urlnorm_df as un
from urlnorm_df.rules import DEFAULT_PROFILE

profile = None


@ffi.def_extern()
def load_profile():
    global profile
    try:
        profile = un.Profile.load(os.environ.get("URLNORM_PROFILE") or DEFAULT_PROFILE)
    except un.RuleError as error:
        print(f"urlnorm: URLNORM_PROFILE: {error}", file=sys.stderr, flush=True)
    return profile is not None


@ffi.def_extern()
def new_key(of_site, url):
    """A string from malloc, or NULL where there is no key."""
    make_key = un.second_normalize_url if of_site else un.first_normalize_url
    try:
        key = make_key(ffi.string(url), profile=profile, strict=True)
    except un.InvalidURLError as error:
        # Only `momentum`'s parser gives this reason, and there its library returns the URL.
        return lib.strdup(url) if error.reason == "invalid_escape" else ffi.NULL
    # C would cut a key at a NUL, and so make it the key of something else.
    return ffi.NULL if "\0" in key else lib.strdup(key.encode())
