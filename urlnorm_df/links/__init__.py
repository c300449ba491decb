"""Short links: codes for whole columns, and a table of them.

Redirects are in `urlnorm_df.links.server`, which needs the `serve` extra.
"""

from urlnorm_df.links.base62 import decode_id, encode_id
from urlnorm_df.links.digest import digest_codes
from urlnorm_df.links.table import LinkTable

__all__ = ["LinkTable", "decode_id", "digest_codes", "encode_id"]
