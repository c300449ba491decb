-- Put in your own dataset (urlnorm), connection (us.urlnorm) and endpoint.

CREATE OR REPLACE FUNCTION urlnorm.n1url(url STRING) RETURNS STRING
REMOTE WITH CONNECTION `us.urlnorm`
OPTIONS (endpoint = 'https://SERVICE.run.app', max_batching_rows = 5000,
  user_defined_context = [('key', 'n1url'), ('profile', 'standard-2')]);

CREATE OR REPLACE FUNCTION urlnorm.n2url(url STRING) RETURNS STRING
REMOTE WITH CONNECTION `us.urlnorm`
OPTIONS (endpoint = 'https://SERVICE.run.app', max_batching_rows = 5000,
  user_defined_context = [('key', 'n2url'), ('profile', 'standard-2')]);

CREATE OR REPLACE FUNCTION urlnorm.n1hash(url STRING) RETURNS INT64
REMOTE WITH CONNECTION `us.urlnorm`
OPTIONS (endpoint = 'https://SERVICE.run.app', max_batching_rows = 5000,
  user_defined_context = [('key', 'n1hash'), ('profile', 'standard-2')]);

CREATE OR REPLACE FUNCTION urlnorm.n2hash(url STRING) RETURNS INT64
REMOTE WITH CONNECTION `us.urlnorm`
OPTIONS (endpoint = 'https://SERVICE.run.app', max_batching_rows = 5000,
  user_defined_context = [('key', 'n2hash'), ('profile', 'standard-2')]);
