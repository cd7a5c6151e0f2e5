"""What the loader has to say of a cohort."""

from dataclasses import dataclass, field


@dataclass
class LoadLog:
    """Sentences gathered while loading. `notes`, `cautions` and `preparation` become the Cohort's.

    `warnings` are the notes that a script is warned of: the cautions, and whatever changed the data.
    """

    notes: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    preparation: list[str] = field(default_factory=list)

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

    def __add__(self, other: "LoadLog") -> "LoadLog":
        return LoadLog(
            self.notes + other.notes,
            self.cautions + other.cautions,
            self.warnings + other.warnings,
            self.preparation + other.preparation,
        )
