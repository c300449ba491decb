"""Why a URL got its key, what a change of rules does, and what a table of URLs holds."""
