"""Print the installed Public Suffix List as a frozen list, such as profiles/suffixes.txt.

Stored keys rest on that file, so never write over it. A newer list needs a new name.
"""

from urlnorm_df.definition import domains
from urlnorm_df.syntax import suffixes

print(f"// The ICANN and private rules of the Public Suffix List of {domains.list_date()}, frozen.")
print("// From https://publicsuffix.org/list/, under the Mozilla Public License 2.0:")
print("// https://mozilla.org/MPL/2.0/. Made by scripts/freeze_suffixes.py.")
print(*sorted(suffixes.read_rules(domains.list_text())), sep="\n")
