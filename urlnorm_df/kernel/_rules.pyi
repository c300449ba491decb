from urlnorm_df.definition.index import Index
from urlnorm_df.rules import RuleSet

class CompiledRules:
    def __init__(self, source: RuleSet) -> None: ...

class CompiledIndex:
    def __init__(self, source: Index) -> None: ...
