ads:
  target: dev
  outputs:
    dev:
      type: duckdb
      path: ads.duckdb
      threads: 4
      module_paths: [.]  # The folder of urlnorm_plugin.py.
      plugins:
        - module: urlnorm_plugin
          config:
            profile: web-3
            site_lists:
              blocked: blocked.txt
