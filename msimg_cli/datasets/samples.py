"""What is known of a sample."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Sample:
    """One row of a sample sheet. Empty text means not given."""

    id: str
    label: str = ""
    group: str = ""
    batch: str = ""
    split: str = ""  # "train", "test" or ""
    file: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # the sheet's other columns
    # These are worked out from the above when a study is made, and are not stored.
    role: str = "sample"  # or "qc" or "blank"
    order: float | None = None  # the place in the run sequence
    value: float | None = None  # the number to predict
    subjects: tuple[str, ...] = ()  # its subject's names: its group, its patient, a part of its id

    def column(self, name: str) -> str:
        """The value in a column of any name, standard or the user's own."""
        if name in ("label", "group", "batch", "split", "file"):
            return str(getattr(self, name))
        return self.id if name == "sample" else self.columns.get(name, "")
