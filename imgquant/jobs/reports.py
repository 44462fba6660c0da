"""What jobs report. A report's fields are the keys that `--json` prints."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar

if TYPE_CHECKING:
    from imgquant.classes.model import Classes
    from imgquant.codec.info import Info
    from imgquant.retrieval.index import Match

Row: TypeAlias = dict[str, Any]
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Outcome(Generic[Kind]):
    """What became of one input.

    Attributes:
        reports: One for each frame and result. Empty if it failed, or if it was `skipped` in a run
            that needs no details.
        outputs: The main files that hold its results.
        skipped: Whether an earlier run had written all of them.
        error: Why it failed, if it did.
    """

    input: str
    reports: list[Kind] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    skipped: bool = False
    remarks: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True, kw_only=True)
class Report:
    """A file that was written, or `skipped` as being there already. Frames count from 1."""

    input: str
    frame: int = 1
    output: str
    skipped: bool = False


@dataclass(frozen=True, kw_only=True)
class LabelReport(Report):
    psnr: float
    bpp: float

    def table(self) -> list[Row]:
        """Its rows of the run's table."""
        raise NotImplementedError

    def _in_csv_order(self, rows: list[Row], **count: int) -> list[Row]:
        """The columns that every image has, ending with `share`, then those that only some do."""

        def rank(key: str) -> int:
            return 2 if key in ("area", "unit") or key.startswith("band_") else int(key == "share")

        place = {"input": self.input, "frame": self.frame, **count}
        return [place | {key: row[key] for key in sorted(row, key=rank)} for row in rows]


@dataclass(frozen=True, kw_only=True)
class SegmentReport(LabelReport):
    k: int
    nominal_bpp: float
    clusters: list[Row]

    def table(self) -> list[Row]:
        return self._in_csv_order(self.clusters, k=self.k)


@dataclass(frozen=True, kw_only=True)
class RegionReport(LabelReport):
    n: int
    asked: int | None
    regions: list[Row]

    def table(self) -> list[Row]:
        return self._in_csv_order(self.regions, n=self.n)


@dataclass(frozen=True, kw_only=True)
class ClassReport(LabelReport):
    classes: list[Row]

    def table(self) -> list[Row]:
        return self._in_csv_order(self.classes)


@dataclass(frozen=True)
class LearnReport:
    inputs: list[str]
    output: str
    classes: "Classes"


@dataclass(frozen=True, kw_only=True)
class CompressReport(Report):
    bytes: int
    input_bytes: int
    bpp: float
    nominal_bpp: float
    entropy_bpp: float
    psnr: float
    codewords: int
    rivals: dict[str, int | None] | None = None
    rivals_by: Literal["looks", "psnr"] | None = None


@dataclass(frozen=True, kw_only=True)
class ShrinkReport(Report):
    """`colors` is None if it was skipped, or left `unchanged` with more than 256."""

    bytes: int
    input_bytes: int
    bpp: float
    colors: int | None
    unchanged: bool


@dataclass(frozen=True)
class InfoReport:
    input: str
    info: "Info"


@dataclass(frozen=True)
class SearchReport:
    query: str
    matches: list["Match"]


def outcome_of(name: str, reports: list[Any], remarks: list[str] | None = None) -> Outcome[Any]:
    """The outcome of an input whose `reports` are each a `Report`."""
    outputs = list(dict.fromkeys(report.output for report in reports))
    skipped = all(report.skipped for report in reports)
    return Outcome(name, reports, outputs, skipped, remarks or [])
