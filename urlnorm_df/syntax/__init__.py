"""What URLs are made of: character classes, percent escapes and host names. No rules, no I/O."""
