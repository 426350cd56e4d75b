"""What ycbb suggested in versions 1 and 2 of decisions.csv, which only their reasons tell.

Version 1 knew an answer by its row, and did not say who had decided. Version 2 has `answer_id`,
`suggested` and `decided_by`, but Replace All in an editor changed `suggested` with the decision.
"""

import re

_VERSION_1_REASONS = {
    "accept": re.compile(
        r"passed the gold in this batch(, though on.*)?"
        r"|no gold was given, and nothing speaks against it"
    ),
    "review": re.compile(r"(its boxes |it took |it agrees |has no judged |failed .*too few to).*"),
    "reject": re.compile(r"(the requester has already|failed the gold in this batch).*"),
}
_VERSION_2_REASONS = {
    "accept": re.compile("passed the gold in this batch|no gold was given.*|.*which is over the.*"),
    "reject": re.compile("the requester has already.*|.*which is under the bar.*"),
    "review": re.compile(".*"),
}


def suggested_by(reason: str, *, version: int) -> str:
    """Return the decision that went with this reason, or nothing if ycbb did not write it."""
    wordings = _VERSION_1_REASONS if version == 1 else _VERSION_2_REASONS
    return next((name for name, words in wordings.items() if words.fullmatch(reason)), "")
