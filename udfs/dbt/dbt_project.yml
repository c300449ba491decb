name: ads
profile: ads

flags:
  send_anonymous_usage_stats: false

models:
  ads:
    # A view would call the functions when it is read, and only dbt's connections have them.
    +materialized: table
