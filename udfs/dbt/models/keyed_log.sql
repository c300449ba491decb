select *, n1url(url) as n1url, n2url(url) as n2url, blocked(url) as blocked_by
from {{ ref('ad_log') }}
