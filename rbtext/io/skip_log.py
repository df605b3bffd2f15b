"""A record of the rows and files that were left out of a corpus."""

from collections import Counter, defaultdict
from collections.abc import Sequence

NO_TEXT = "no text"
OTHER_ROLE = "no text in the chosen roles"
MAX_LISTED = 100_000


class SkipLog:
    """What was left out, by reason.

    Attributes:
        counts: The number of rows or files.
        locations: The file and line of the first `MAX_LISTED` of them. A whole file has no line.
    """

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.locations: dict[str, list[tuple[str, int | None]]] = defaultdict(list)

    def add(self, reason: str, file: str, lines: Sequence[int | None] = (None,)) -> None:
        self.counts[reason] += len(lines)
        self.locations[reason] += [(file, line) for line in lines[: MAX_LISTED - len(self.locations[reason])]]

    def extend(self, other: "SkipLog", line_offset: int) -> None:
        """Append the log of a later part of the corpus, whose line numbers lack `line_offset`."""
        for reason, count in other.counts.items():
            listed = other.locations[reason][: MAX_LISTED - len(self.locations[reason])]
            self.counts[reason] += count
            self.locations[reason] += [(file, line and line + line_offset) for file, line in listed]
