"""A group of commands whose errors give no secret away."""

import click

from urlnorm_df.errors import masked


class MaskingGroup(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        # With the command forgotten, a URL stands here, and click quotes it.
        return super().resolve_command(ctx, [masked(args[0]), *args[1:]])
