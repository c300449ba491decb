"""`python -m urlnorm_df.cli` is the `urlnorm` command."""

from urlnorm_df.cli import main

if __name__ == "__main__":
    main(prog_name="urlnorm")
