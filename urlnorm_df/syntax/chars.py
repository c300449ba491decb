"""Every character class, defined once: the kernel builds its lookup tables from these."""

import re
import string

DIGITS = string.digits
LETTERS = string.ascii_letters
ALPHANUMERIC = LETTERS + DIGITS
VISIBLE = ALPHANUMERIC + string.punctuation
UNRESERVED = ALPHANUMERIC + "-._~"
SCHEME = ALPHANUMERIC + "+-."
HOST_NAME = string.ascii_lowercase + DIGITS + "-_."
APP_ID = ALPHANUMERIC + "._-"
HEX = string.hexdigits
UUID = HEX + "-"
CODE = ALPHANUMERIC + "-_"
SLUG = CODE + "%"
# What stands between the words of a title, and what a word starts with: `%` for other scripts.
JOINTS = "-_+"
STARTS_WORD = LETTERS + "%"
# What stands before the `@` of an e-mail address.
MAILBOX = UNRESERVED + "%+'"
# What a mask takes for one word, with every byte outside ASCII.
WORD = UNRESERVED + "@"
# In text that may hold a URL: what precedes a parameter's name, and what follows its value.
STARTS_NAME = "?&#;/=! "
ENDS_VALUE = "&#;="

# What a key's path leaves unescaped. Its query leaves only UNRESERVED.
PATH = UNRESERVED + "$&+,:=@/;"

# Spaces and invisible marks that copying and pasting leave around a URL.
TRIMMED = "".join(map(chr, [*range(0x21), 0xA0, *range(0x2000, 0x2010), 0x3000, 0xFEFF]))
REMOVED = "\t\r\n"
ENDS_AUTHORITY = "/\\?#"
ENDS_LIKELY_HOST = ENDS_AUTHORITY + "@: "


def _visible_except(escaped: str) -> str:
    return "".join(char for char in VISIBLE if char not in escaped)


# What the URL Standard leaves unescaped.
BROWSER_CREDENTIALS = _visible_except('"#<>?^`{}/:;=@[\\]|')
BROWSER_PATH = _visible_except('"#<>?^`{}')
BROWSER_QUERY = _visible_except("\"#<>'")
BROWSER_FRAGMENT = _visible_except('"<>`')

# What Go's net/url leaves unescaped, or (AS_CAME) accepts without writing the part again.
GO_CREDENTIALS = UNRESERVED + "$&+,;="
GO_CREDENTIALS_ALLOWED = GO_CREDENTIALS + ":!'()*%@"
GO_HOST = UNRESERVED + "!$&'()*+,;=:[]<>\""
GO_FRAGMENT = PATH + "?!()*"
GO_PATH_AS_CAME = PATH + "!'()*[]%"
GO_FRAGMENT_AS_CAME = GO_PATH_AS_CAME + "?"


def one_of(characters: str) -> str:
    """A regular expression for any one of these characters."""
    return f"[{re.escape(characters)}]"


def none_of(characters: str) -> str:
    """A regular expression for any one character but these."""
    return f"[^{re.escape(characters)}]"


def holds_only(text: str, characters: str) -> bool:
    """Whether every character of `text` is among `characters`."""
    return not text.strip(characters)
