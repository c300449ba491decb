"""Why a URL got its key, what a table of URLs holds, and which rules would suit it better."""
