"""Profile: an immutable, checked set of rules with a name and a fingerprint."""

import os
import pickle
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NoReturn

from urlnorm_df.errors import RuleError
from urlnorm_df.rules import files, writing
from urlnorm_df.rules.dump import dump
from urlnorm_df.rules.fields import LISTS, Fields
from urlnorm_df.rules.model import RuleSet
from urlnorm_df.rules.resolve import Layer, resolve
from urlnorm_df.rules.sharing import building

# Raised only when a fix brings the keys closer to their specification.
SPEC_REVISION = 1

_REMEMBERED_PROFILES = 16


class Profile:
    """The rules that make keys.

    `Profile(mapping)` takes what a rule file holds, and `Profile.load` a built-in name or a
    file. Both raise RuleError for a mistake. Profiles are equal when their fingerprints
    and their routes are.

    >>> profile = Profile({"extends": "standard-2", "trackers": [{"drop": ["ref"]}]})
    >>> profile.name, profile == Profile.load("standard-2")
    ('custom', False)
    """

    name: str
    _rules: RuleSet
    # Copies, which no caller's dict can change. They are all that a pickle needs.
    _layers: tuple[Layer, ...]

    def __init__(self, rules: Mapping[str, Any]) -> None:
        if not isinstance(rules, Mapping):
            raise TypeError(
                f"Profile takes a mapping of rules, not {type(rules).__name__};"
                " Profile.load takes a name or a path"
            )
        try:
            document = _plain(rules)
        except RecursionError:
            raise RuleError("rules: nested too deeply") from None
        parent = document.get("extends")
        if isinstance(parent, Profile):
            del document["extends"]
            layers = (*parent._layers, Layer("rules", document))
        else:
            layers, _ = files.extend(Layer("rules", document), Path())
        self._adopt(layers, "custom")

    @classmethod
    def load(cls, profile: "ProfileLike") -> "Profile":
        """The profile with this built-in name, or in this TOML file; a Profile is returned."""
        if isinstance(profile, Profile):
            return profile
        if isinstance(profile, str) and profile in files.BUILT_IN:
            return _load_built_in(profile)
        if not isinstance(profile, str | os.PathLike):
            raise TypeError(
                f"profile must be a name, a path or a Profile, not {type(profile).__name__}"
            )
        return _load_file(os.fspath(profile))

    @cached_property
    def fingerprint(self) -> str:
        """16 hex digits that follow the resolved rules: equal fingerprints give equal keys."""
        import hashlib
        import json

        # Routes move no key.
        canonical = json.dumps(
            [SPEC_REVISION, dump(replace(self._rules, routes={}))], sort_keys=True
        )
        return hashlib.sha256(canonical.encode()).hexdigest()[:16]

    def to_dict(self) -> dict[str, Any]:
        """Every rule in force, as a mapping from which `Profile` builds an equal profile."""
        return {"name": self.name, "extends": files.NOTHING, **dump(self._rules)}

    def to_toml(self) -> str:
        """Every rule in force, as a rule file that loads to an equal profile."""
        return f"# Fingerprint {self.fingerprint}\n" + writing.document(self.to_dict())

    @cached_property
    def _identity(self) -> tuple[str, str]:
        return self.fingerprint, repr(routes_of(self))

    @cached_property
    def _packed(self) -> bytes:
        return pickle.dumps(self._layers)

    def _adopt(self, layers: tuple[Layer, ...], default_name: str) -> "Profile":
        rules = _resolve(layers)
        name = Fields(layers[-1].document, layers[-1].origin).get("name", str, default_name)
        vars(self).update(name=name, _rules=rules, _layers=layers)
        return self

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Profile cannot be changed; build one that extends it")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self._packed, self.name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Profile) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return f"<Profile {self.name} {self.fingerprint}>"


ProfileLike = str | os.PathLike[str] | Profile


def rules_of(profile: Profile) -> RuleSet:
    """A profile's resolved rules. Their form is no part of the public interface."""
    return profile._rules


def routes_of(profile: Profile) -> list[dict[str, Any]]:
    """Its `routes` entries, which its fingerprint leaves out."""
    return list(dump(profile._rules)["routes"]) if profile._rules.routes else []


def _resolve(layers: tuple[Layer, ...]) -> RuleSet:
    """A file with no `extends` may remove what the first default has and today's has lost."""
    try:
        return resolve(layers)
    except RuleError as mistake:
        earlier = files.on_first_default(layers)
        if earlier is None:
            raise
        rules = resolve(layers, is_forgiving=True)
        try:
            resolve(earlier)
        except RuleError:
            raise mistake from None
        return rules


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        try:
            return value.encode().decode()  # The kernel takes no subclass, such as NumPy's.
        except UnicodeEncodeError:
            raise RuleError(f"rules: {value!a} is not valid Unicode") from None
    if isinstance(value, LISTS):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return {_plain(k) if isinstance(k, str) else k: _plain(item) for k, item in value.items()}
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _from_layers(layers: tuple[Layer, ...], default_name: str) -> Profile:
    return object.__new__(Profile)._adopt(layers, default_name)


@cache
def _load_built_in(name: str) -> Profile:
    return _from_layers(files.read_chain(name, Path())[0], name)


@lru_cache(_REMEMBERED_PROFILES)
def _unpickle(packed: bytes, name: str) -> Profile:
    """Cached, so that a worker that is sent a profile with every task compiles it once."""
    return _from_layers(pickle.loads(packed), name)


_loaded_files: dict[tuple[str, str], tuple[Profile, tuple[files.RuleFile, ...]]] = {}


def _load_file(name: str) -> Profile:
    """Load a file again only when it, or one that it extends, has changed."""
    key = os.path.abspath(name), name  # noqa: PTH100 (once a call, and Path is slower)
    remembered = _loaded_files.get(key)
    if remembered and all(source.is_unchanged() for source in remembered[1]):
        return remembered[0]
    with building(key):
        if _loaded_files.get(key, remembered) is not remembered:  # By another thread, meanwhile.
            return _load_file(name)
        layers, sources = files.read_chain(name, Path())
        profile = _from_layers(layers, Path(name).stem)
        if len(_loaded_files) >= _REMEMBERED_PROFILES:
            _loaded_files.clear()
        _loaded_files[key] = profile, sources
    return profile
