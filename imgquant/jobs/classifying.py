"""`learn` and `classify` over many files."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imgquant._types import PathLike
from imgquant.classes.classesfile import ClassesLike, as_classes
from imgquant.classes.classify import classify_picture, empty_classification, suited_picture
from imgquant.classes.examples import EXAMPLES_SUFFIXES, find_examples, is_examples_file
from imgquant.classes.learn import learn_classes
from imgquant.classes.model import Classes
from imgquant.classes.result import Classification
from imgquant.errors import ImgquantError, NoPixelsError, UsageError, as_usage
from imgquant.fingerprint import fingerprint
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import Frames
from imgquant.jobs.inputs import Found, Sources, find_images
from imgquant.jobs.labelling import Labeller, Method, Variant
from imgquant.jobs.overview import LabelRun
from imgquant.jobs.plan import Plan
from imgquant.jobs.reports import ClassReport, LearnReport, Outcome
from imgquant.jobs.run import Run
from imgquant.options.classes import ClassifyOptions, LearnOptions
from imgquant.options.outputs import LabelOutputs, Outputs, Replacing, path


def learn(photos: Sources, output: PathLike, **options: Any) -> Run[LearnReport]:
    """Learn classes from the examples beside `photos`, and save them as the file `output`.

    Of the photos in a folder, those that have examples are taken.
    """
    force = Replacing.taken_from(options).force
    with as_usage():
        file, checked = path("output", output), LearnOptions().updated(options)
    if file.suffix.lower() != ".json":
        raise UsageError(f"a classes file's name ends in .json, and {file} does not")
    return _LearnRun(_find_photos(photos), file, force, checked)


def classify(inputs: Sources, classes: ClassesLike, **options: Any) -> Run[ClassReport]:
    """Label files with `classes`, or with a classes file. The rest is as for `segment`."""
    outputs = LabelOutputs.taken_from(options)
    with as_usage():
        checked = ClassifyOptions().updated(options)
    file = Path(classes) if isinstance(classes, str | os.PathLike) else None
    learnt = as_classes(classes)
    method = _Classifying(learnt, checked, fingerprint(learnt.encode(), checked))
    return LabelRun(_find_photos(inputs, outputs.mask), method, outputs, [file])


def _find_photos(sources: Sources, *set_aside: Path | None) -> Found:
    found = find_images(sources, *set_aside)
    photos = [item for item in found.inputs if not is_examples_file(item.path)]
    if found.inputs and not photos:
        raise UsageError("give the photos themselves, and not only their examples")
    found.inputs = photos
    return found


class _LearnRun(Run[LearnReport]):
    def __init__(self, found: Found, output: Path, force: bool, options: LearnOptions) -> None:
        if any(item.data is not None for item in found.inputs):
            raise UsageError("examples are found beside each photo, so give files and not streams")
        marked = [item for item in found.inputs if not item.subfolder or _has_examples(item.path)]
        if found.inputs and not marked:
            first = found.inputs[0].path
            raise ImgquantError(
                f"no photo has examples: mark {first.name} in {first.stem}{EXAMPLES_SUFFIXES[0]}"
            )
        found.inputs = marked
        super().__init__(Plan.of(found, Outputs(force=force), also_written=[output]))
        self._output, self._options = output, options
        self._plan.guard.check(output)

    def _work(self) -> Iterator[Outcome[LearnReport]]:
        if self._plan.failures:
            return  # Classes from only some of the photos would pass for those that were asked for.
        photos = [target.input.path for target in self._plan.targets]
        if missing := [photo for photo in photos if not os.path.exists(photo)]:
            raise ImgquantError(f"{missing[0]}: no such file or directory")
        classes = learn_classes(photos, [find_examples(photo) for photo in photos], self._options)
        self._plan.guard.write(self._output, classes.encode())
        report = LearnReport(self.inputs, str(self._output), classes)
        yield Outcome(self.inputs[0], [report], [report.output])


def _has_examples(photo: Path) -> bool:
    return any(photo.with_name(photo.stem + suffix).is_file() for suffix in EXAMPLES_SUFFIXES)


@dataclass(frozen=True)
class _Classifying(Method):
    classes: Classes
    options: ClassifyOptions
    recipe: str

    def variants(self) -> list[Variant]:
        return [Variant(".classes", self.recipe)]

    def working(self, picture: Picture) -> Picture:
        return suited_picture(picture, self.classes, self.options)

    def labeller(self, frames: Frames, mask: Picture | None) -> Labeller:
        def label(picture: Picture) -> Classification:
            try:
                return classify_picture(picture, self.classes, mask, self.options)
            except NoPixelsError:
                if len(frames) == 1:
                    raise
                return empty_classification(picture, self.classes)

        return lambda picture: {self.variants()[0]: label(picture)}

    def report(self, result: Classification, **common: Any) -> ClassReport:
        return ClassReport(**common, classes=result.table())
