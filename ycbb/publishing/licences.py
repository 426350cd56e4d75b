"""A licence's name or address, as the Hugging Face Hub spells it in a card's front matter."""

import re

_CREATIVE_COMMONS = {
    "by": ("2.0", "2.5", "3.0", "4.0"),
    "by-sa": ("3.0", "4.0"),
    "by-nd": ("4.0",),
    "by-nc": ("2.0", "3.0", "4.0"),
    "by-nc-sa": ("2.0", "3.0", "4.0"),
    "by-nc-nd": ("3.0", "4.0"),
}
"""The versions of each that the Hub lists."""
_TERMS = {
    "by": r"\bby\b|attribution",
    "nc": r"\bnc\b|non ?commercial",
    "sa": r"\bsa\b|share ?alike",
    "nd": r"\bnd\b|no ?deriv",
}
_OTHERS = {
    "cc0-1.0": r"\bcc ?0\b|publicdomain zero|\bcc zero",
    "mit": r"^(the )?mit( licen[cs]e)?$|org licenses? mit\b",
    "apache-2.0": r"\bapache\b.*\b2(\.0)?\b",
    "bsd-3-clause": r"\bbsd 3\b",
    "bsd-2-clause": r"\bbsd 2\b",
    "gpl-3.0": r"\bgpl ?v?3",
    "odc-by": r"\bodc by\b|opendatacommons.org licenses by\b",
    "odbl": r"\bodbl\b",
    "pddl": r"\bpddl\b",
    "cdla-permissive-2.0": r"\bcdla\b.*permissive 2",
    "cdla-sharing-1.0": r"\bcdla\b.*sharing 1",
}
_LONGEST_NAME = 120
"""A longer text has terms of its own, whatever licence it mentions."""


def licence_keys(text: str) -> dict[str, str]:
    """One that the Hub does not list, or a text that names several, is `other`."""
    words = " ".join(re.findall(r"[a-z0-9]+(?:\.[a-z0-9]+)*", text.lower()))
    found = [name for name, pattern in _OTHERS.items() if re.search(pattern, words)]
    if re.search(r"\bcc\b|creative ?commons", words) and re.search(_TERMS["by"], words):
        terms = "-".join(term for term, pattern in _TERMS.items() if re.search(pattern, words))
        versions = re.findall(r"\b[1-4]\.[05]\b", words)
        is_listed = len(versions) == 1 and versions[0] in _CREATIVE_COMMONS.get(terms, ())
        found.append(f"cc-{terms}-{versions[0]}" if is_listed else "other")
    if len(found) == 1 and len(text) <= _LONGEST_NAME:
        return {"license": found[0]}
    return {"license": "other"}
