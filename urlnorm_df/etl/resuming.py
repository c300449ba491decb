"""What `--resume` makes of an output that exists: skip it, redo it, or refuse to touch it."""

from collections.abc import Callable
from contextlib import suppress

from urlnorm_df.etl import receipts
from urlnorm_df.etl.added import AddedColumns
from urlnorm_df.etl.plan import Output
from urlnorm_df.formats import open_file
from urlnorm_df.formats.provenance import Origin, footer_of, last_run
from urlnorm_df.storage.publishing import refuse_existing


def own_receipt(output: Output, command: str, resume: bool) -> receipts.Receipt | None:
    """That of an output which this job made before. Raises if another file is in the way."""
    place, overwrite = output.place, output.write.overwrite
    if place.is_stream:
        return None
    refuse_existing(place, overwrite or resume)
    if not (resume and place.exists()):
        return None
    receipt = receipts.find(place)
    other = receipt and receipts.other_job(receipt, command, output.inputs)
    if receipt is not None and not other:
        return receipt
    if not overwrite:
        whose = f"was made {other}" if other else "is not known to be from this job"
        raise FileExistsError(f"{place.name} already exists, and {whose}; --overwrite replaces it")
    return None


def profile_notes(
    output: Output,
    receipt: receipts.Receipt,
    added: AddedColumns,
    stamp: Callable[[AddedColumns], str],
) -> list[str]:
    """For an output that is redone. Its new keys may no longer join those stored elsewhere."""
    ours, theirs = Origin.of(added.options.profile), _made_by(output, receipt, added, stamp)
    if theirs is None:
        return [f"redone under the profile {ours}; its old receipt names no profile"]
    if theirs.fingerprint == ours.fingerprint:
        return []
    change = f"redone, as the profile changed from {theirs} to {ours}"
    return [f"{change}; for the earlier keys, {theirs.way_back()}"]


def _made_by(
    output: Output,
    receipt: receipts.Receipt,
    added: AddedColumns,
    stamp: Callable[[AddedColumns], str],
) -> Origin | None:
    if "fingerprint" in receipt:
        return Origin(receipt.get("profile", ""), receipt["fingerprint"])
    # Up to 0.2.0 a receipt named no profile. The footer does, if the job added keys.
    if added.options.keys and output.format("csv") in ("parquet", "arrow"):
        with suppress(ValueError, OSError), open_file(output.place) as file:
            return last_run(footer_of(file))
    # Or else the stamp does, if the profile is all that changed.
    same = (each for each in added.under_likely_profiles if stamp(each) == receipt.get("stamp"))
    return next((Origin.of(each.options.profile) for each in same), None)
