"""What the loader has to say of a cohort."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fusionlib.cohort.cohort import Cohort


@dataclass
class LoadLog:
    """Sentences gathered while loading. `notes`, `cautions`, `preparation` and `left_out` become the Cohort's.

    `warnings` are the notes that a script is warned of: the cautions, and whatever changed the data.
    """

    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    preparation: list[str] = field(default_factory=list)
    left_out: list[tuple[str, str]] = field(default_factory=list)
    topics: dict[str, tuple[str, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, cohort: Cohort, without: Collection[str]) -> "LoadLog":
        """What a cohort already says, but for some topics."""
        dropped = {sentence for topic in without for sentence in cohort.note_topics.get(topic, ())}
        notes, cautions, preparation = (
            [sentence for sentence in sentences if sentence not in dropped]
            for sentences in (cohort.notes, cohort.cautions, cohort.preparation)
        )
        topics = {topic: own for topic, own in cohort.note_topics.items() if topic not in without}
        return cls(notes, cautions, [], preparation, list(cohort.left_out.items()), topics)

    @contextmanager
    def about(self, topic: str) -> Iterator[None]:
        """File the enclosed sentences under a topic, so that they can be withdrawn if that choice changes."""
        n_notes, n_methods = len(self.notes), len(self.preparation)
        yield
        self.topics[topic] = (
            *self.topics.get(topic, ()),
            *self.notes[n_notes:],
            *self.preparation[n_methods:],
        )

    def note(self, text: str, *, methods: str = "") -> None:
        """Say how something was read. `methods` says it for a paper, so with no name of a file or subject."""
        self.notes.append(text)
        if methods:
            self.preparation.append(methods)

    def change(self, text: str, *, methods: str = "") -> None:
        """Say that the data was changed without being asked."""
        self.note(text, methods=methods)
        self.warnings.append(text)

    def caution(self, text: str, *, methods: str = "") -> None:
        """Say what puts a result in doubt."""
        self.change(text, methods=methods)
        self.cautions.append(text)

    def leave_out(self, names: Iterable[object], reason: str) -> None:
        """Record who is not in the cohort."""
        self.left_out += [(str(name), reason) for name in names]

    def __add__(self, other: "LoadLog") -> "LoadLog":
        return LoadLog(
            self.notes + other.notes,
            self.cautions + other.cautions,
            self.warnings + other.warnings,
            self.preparation + other.preparation,
            self.left_out + other.left_out,
            self.topics | other.topics,
        )
