"""`urlnorm keys`."""

import click
import pyarrow as pa

from urlnorm_df.errors import printable
from urlnorm_df.etl import add_keys


@click.command()
@click.argument("source", metavar="INPUT")
@click.option("-o", "--output", required=True, help="The .parquet or .csv file to write.")
@click.option("--column", default="url", show_default=True, help="The column of URLs.")
@click.option("--keys", "names", default="n1url,n2url", show_default=True, help="Columns to add.")
@click.option("--profile", default="standard", show_default=True, help="A name or a rule file.")
@click.option("--strict", is_flag=True, help="Stop at the first row that has no keys.")
def keys(source: str, output: str, column: str, names: str, profile: str, strict: bool) -> None:
    """Add key columns to a Parquet or CSV file."""
    asked = [name.strip() for name in names.split(",")]
    try:
        run = add_keys(source, output, column=column, keys=asked, profile=profile, strict=strict)
    except (OSError, ValueError, TypeError, pa.ArrowException) as error:
        raise click.ClickException(printable(str(error))) from None
    reasons = ", ".join(f"{code} {count:,}" for code, count in run.rows_without_keys.items())
    without = f"{sum(run.rows_without_keys.values()):,} without keys" + (
        reasons and f" ({reasons})"
    )
    click.echo(f"{run.rows:,} rows, {without}, {run.seconds:.2f} s", err=True)
