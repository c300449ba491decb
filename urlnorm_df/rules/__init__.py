"""The rule format and the built-in profiles. Rules are data: no site's name stands in code."""

from urlnorm_df.rules.files import BUILT_IN, DEFAULT_PROFILE
from urlnorm_df.rules.model import RuleSet
from urlnorm_df.rules.profile import Profile, ProfileLike, rules_of

__all__ = ["BUILT_IN", "DEFAULT_PROFILE", "Profile", "ProfileLike", "RuleSet", "rules_of"]
