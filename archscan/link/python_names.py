"""Which top-level names the standard library has, and which distribution supplies any other."""

import re
from collections.abc import Collection
from typing import Any

from archscan.model.data import load_toml

_NAMES: dict[str, Any] = load_toml("graphs", "python/names.toml")
ADDED_IN, REMOVED_IN = (
    {name: int(minor) for minor, names in _NAMES[change].items() for name in names} for change in ("added", "removed")
)
_AFFIXES = r"^(python-?|py-?)|-?(python|py|binary|bin|sdk|client|headless|lib|ai|api|\d)$"


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def package_of(dotted: str) -> str:
    """As much of an imported name as one distribution supplies: `yaml`, but `google.cloud.storage`."""
    first, *rest = dotted.split(".")
    while rest and first in _NAMES["namespaces"]:
        first += "." + rest.pop(0)
    return first


def is_named_for(distribution: str, package: str) -> bool:
    """Such as PyYAML, python-dotenv, GitPython, discord.py and psycopg2-binary."""
    if distribution in _NAMES["distributions"].get(package, ()):
        return True
    forms = (distribution, re.sub(_AFFIXES, "", distribution), re.sub(_AFFIXES, "", distribution, count=1))
    plain = re.sub(r"_v\d\w*$", "", package)  # As in google.cloud.speech_v1.
    return normalised(plain).replace("-", "") in (form.replace("-", "") for form in forms)


def may_supply(distribution: str, package: str) -> bool:
    """Also where the package's words stand in order among the distribution's, as in strands-agents-tools."""
    words = iter(distribution.split("-"))
    has_words = all(word in words for word in normalised(package).split("-"))
    return is_named_for(distribution, package) or (has_words and not distribution.startswith("types-"))


def takes_name(declared: Collection[str], top: str) -> bool:
    """Whether a declared distribution installs a package of this very name."""
    names = (normalised(top), *_NAMES["distributions"].get(top, ()))
    return top not in _NAMES["namespaces"] and any(name in declared for name in names)


def shares_name(declared: Collection[str], top: str) -> bool:
    """Whether a declared distribution may install a package of this name, or a portion of it as a namespace."""
    named_otherwise = {name for names in _NAMES["distributions"].values() for name in names}
    return top in _NAMES["namespaces"] or any(
        is_named_for(name, top) or (name.startswith(f"{normalised(top)}-") and name not in named_otherwise)
        for name in declared
    )
