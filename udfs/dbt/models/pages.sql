select n1url, count(*) as impressions, sum(cost) as cost
from {{ ref('keyed_log') }}
where n1url is not null and blocked_by is null
group by n1url
