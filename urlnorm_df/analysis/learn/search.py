"""Propose rules, try each on top of those already adopted, and keep what still earns its place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from urlnorm_df.analysis.labels import Progress
from urlnorm_df.analysis.learn.corpus import Corpus
from urlnorm_df.analysis.learn.edits import Edit, EditKind
from urlnorm_df.analysis.learn.proposals import Evidence, Support
from urlnorm_df.analysis.learn.rule import LearnedRule, extended
from urlnorm_df.analysis.learn.splits import Splits
from urlnorm_df.analysis.learn.trials import Outcome, Trials
from urlnorm_df.analysis.learn.witnesses import MIN_MIRRORED_SHARE, Looks
from urlnorm_df.analysis.source import check_count
from urlnorm_df.analysis.vocabulary import EDITIONS
from urlnorm_df.errors import RuleError
from urlnorm_df.rules import Profile, rules_of

MIN_SUPPORT = 3
MAX_FALSE_SHARE = 0.02
# So many doubtful merges weigh as one that is false.
DOUBTS = 10
# What the first rules leave split is looked at again: an alias, say, uncovers a parameter.
MAX_PASSES = 4
# A rule for many hosts may leave out one for every so many that support it.
HOSTS_FOR_ONE_SPARED = 10
# `/news` is idle on a few sites, and stands on thousands about which the labels say nothing.
MIN_SHARE_OF_DOMAINS = 0.1


@dataclass(frozen=True)
class Bounds:
    min_support: int
    max_false_share: float
    # None keeps each rule to its own host.
    min_hosts: int | None
    passes: int = MAX_PASSES

    def __post_init__(self) -> None:
        check_count("min_support", self.min_support)
        if self.min_hosts is not None:
            check_count("min_hosts", self.min_hosts)
        share = self.max_false_share
        if isinstance(share, bool) or not isinstance(share, int | float):
            raise TypeError(f"max_false_share must be a number, not {type(share).__name__}")
        if not 0 <= share <= 1:
            raise ValueError(f"max_false_share must be from 0 to 1, not {share}")

    def allow(self, rule: LearnedRule, outcome: Outcome, pages: int) -> bool:
        is_folder = (
            rule.edit.kind in (EditKind.SEGMENT, EditKind.PREFIX) and rule.edit.word not in EDITIONS
        )
        if is_folder and pages < MIN_MIRRORED_SHARE * outcome.moved:
            return False
        harm = outcome.false_merges.total() + outcome.parted + outcome.doubtful / DOUBTS
        return pages >= self.min_support and harm <= self.max_false_share * pages

    def hosts_against(self, outcome: Outcome) -> list[str]:
        """Many hosts that need a rule do not make up for one that it breaks."""
        merges = outcome.false_merges.items()
        return sorted(h for h, false in merges if false > self.max_false_share * outcome.joined[h])


class Search:
    def __init__(self, trials: Trials, base: Profile, bounds: Bounds) -> None:
        self._trials, self._base, self._bounds = trials, base, bounds
        self._adopted: dict[tuple[Edit, str], LearnedRule] = {}
        self._profile = base

    def run(self, progress: Progress) -> dict[LearnedRule, Outcome]:
        """The rules, each with what it adds to the others."""
        tried: set[LearnedRule] = set()
        splits, evidence = Splits(self._trials), Evidence(self._trials.witness)
        for done in range(1, self._bounds.passes + 1):
            evidence.add(*splits.sample(self._profile))
            support = evidence.rules(self._bounds.min_support, self._bounds.min_hosts)
            before = len(self._adopted)
            for rules in self._rounds([rule for rule in support if rule not in tried]):
                self._try({r: support[r] for r in rules if not r.is_covered(self._adopted)})
            tried.update(support)
            progress(done / (self._bounds.passes + 1))
            if len(self._adopted) == before:
                break
        outcomes: dict[LearnedRule, Outcome] = {}
        unsure = list(self._adopted.values())
        while unsure:
            outcomes |= self._review(unsure)
            # A rule that went leaves stale the figures of those that it could meet.
            gone = [rule for rule in unsure if rule.place not in self._adopted]
            unsure = [rule for rule in self._adopted.values() if any(map(rule.may_meet, gone))]
        progress(1)
        return {rule: outcomes[rule] for rule in self._adopted.values()}

    def _rounds(self, rules: list[LearnedRule]) -> Iterator[list[LearnedRule]]:
        """In order, but rules for unlike hosts cannot meet, so they share a trial."""
        start = 0
        while start < len(rules):
            first, end = rules[start], start + 1
            while first.domains and end < len(rules) and _are_alike(first, rules[end]):
                end += 1
            waiting, start = rules[start:end], end
            while waiting:
                chosen, later, taken = list[LearnedRule](), list[LearnedRule](), set[str]()
                for rule in waiting:
                    (chosen if taken.isdisjoint(rule.reach) else later).append(rule)
                    taken |= rule.reach
                yield chosen
                waiting = later

    def _try(self, support: dict[LearnedRule, Support]) -> None:
        """A rule may join nothing until others join it, so its support is that of the evidence."""
        if not (rules := list(support)):
            return
        try:
            profile = extended(self._base, [*self._adopted.values(), *rules])
        except (RuleError, UnicodeDecodeError):
            # The format cannot say one of them, such as a rule for a host with a port.
            if middle := len(rules) // 2:
                for half in rules[:middle], rules[middle:]:
                    self._try({rule: support[rule] for rule in half})
            return
        moves = self._trials.moves(rules, profile)
        if not rules[0].domains:
            domains = self._trials.corpus.rows["domain"].gather(moves["row"]).n_unique()
            if support[rules[0]].domains < MIN_SHARE_OF_DOMAINS * domains:
                return
        passed, narrowed = [], {}
        outcomes = self._trials.outcomes(rules, moves, self._profile, profile)
        for number, (rule, outcome) in enumerate(zip(rules, outcomes, strict=True)):
            pages = max(support[rule].pages, outcome.pages)
            against = self._bounds.hosts_against(outcome) if rule.is_wide else []
            if outcome.moved and not against and self._bounds.allow(rule, outcome, pages):
                passed.append(number)
            elif against and rule.can_spare and _are_few(against, outcome):
                narrowed[replace(rule, spared=tuple(against))] = support[rule]
        if passed:
            self._trials.adopt(moves.filter(moves["rule"].is_in(passed)))
            self._adopted.update({rules[number].place: rules[number] for number in passed})
            self._profile = profile if len(passed) == len(rules) else self._without([])
        self._try(narrowed)

    def _review(self, unsure: list[LearnedRule]) -> dict[LearnedRule, Outcome]:
        """Take each rule away in turn, the last first, and leave it out unless it is missed."""
        found = {}
        for rules in self._rounds(unsure[::-1]):
            profile = self._without(rules)
            moves = self._trials.moves(rules, profile)
            outcomes = self._trials.outcomes(rules, moves, profile, self._profile, undoing=True)
            idle = []
            for number, rule in enumerate(rules):
                found[rule] = outcome = outcomes[number]
                if not self._bounds.allow(rule, outcome, outcome.pages):
                    idle.append(number)
                    del self._adopted[rule.place]
            if idle:
                self._trials.adopt(moves.filter(moves["rule"].is_in(idle)))
                self._profile = self._without([])
        return found

    def _without(self, rules: Sequence[LearnedRule]) -> Profile:
        left_out = set(rules)
        return extended(self._base, (r for r in self._adopted.values() if r not in left_out))


def infer(corpus: Corpus, bounds: Bounds, progress: Progress) -> dict[LearnedRule, Outcome]:
    """The search without labels."""
    witness = Looks(rules_of(corpus.base))
    return Search(Trials(corpus, witness), corpus.base, bounds).run(progress)


def _are_few(against: list[str], outcome: Outcome) -> bool:
    return len(against) * HOSTS_FOR_ONE_SPARED <= len(outcome.joined.keys() - against)


def _are_alike(one: LearnedRule, other: LearnedRule) -> bool:
    return one.is_wide == other.is_wide and bool(other.domains)
