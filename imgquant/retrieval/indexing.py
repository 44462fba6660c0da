"""Making an index of a folder, and keeping it up to date."""

import hashlib
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from imgquant._kernels.threads import thread_count
from imgquant._types import PathLike
from imgquant.batch import run_batch
from imgquant.errors import ImgquantError, as_path
from imgquant.options.base import switch
from imgquant.retrieval.features import Features, describe, opencv
from imgquant.retrieval.records import encode
from imgquant.retrieval.store import Generation, Store, create_store, open_store
from imgquant.retrieval.survey import Survey, survey_folder
from imgquant.retrieval.training import (
    DESCRIPTORS_PER_WORD,
    MAX_WORDS,
    blank_vocabulary,
    fit_vocabulary,
)

Progress: TypeAlias = Callable[[Iterable[Path], int], Iterable[Path]]

# Enough for the largest vocabulary: more would teach it nothing.
_ENOUGH_KEYPOINTS = MAX_WORDS * DESCRIPTORS_PER_WORD
# Retraining reads every photo again. At this growth, that adds at most half to the work overall.
_OUTGROWN = 3
_PHOTOS_PER_COMMIT = 32
_IN_FLIGHT = 128


@dataclass(frozen=True)
class IndexUpdate:
    """What a run of `index_folder` did.

    Attributes:
        photos, words: The size of the index now.
        trained: Whether it has a new vocabulary.
        failures: Why each file or subfolder could not be read.
    """

    photos: int
    words: int
    added: int
    changed: int
    removed: int
    trained: bool
    failures: dict[Path, str]


def index_folder(
    folder: PathLike,
    index: PathLike,
    *,
    retrain: bool = False,
    prune: bool = False,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> IndexUpdate:
    """Make or update the file `index`, so that it holds the photos in and below `folder`.

    A run that is stopped keeps its work, and the next goes on from there.

    Args:
        retrain: Learn a new vocabulary, even if the collection has not outgrown its own.
        prune: Drop every photo that is not found, even if its drive seems merely to be away.
        executor: Where to decode and describe photos; by default, on all cores. Its workers must
            see the same paths. It does not change the result.
        progress: Wraps the photos to read, given their number; as `lambda p, n: tqdm(p, total=n)`.
    """
    opencv()
    folder, index = as_path("folder", folder), as_path("index", index)
    retrain, prune = switch("retrain", retrain), switch("prune", prune)
    survey = survey_folder(folder, prune)
    if not os.path.lexists(index):
        if not survey.stamps and not survey.failures:
            raise ImgquantError(f"{folder}: no image files in it")
        create_store(index)
    with open_store(index) as store, ExitStack() as stack:
        earlier = store.generations()
        before = store.stamps(earlier[0]) if earlier else {}
        if not prune:
            _check_same_collection(survey, before, store, folder)
            survey.expect_mounts(store.mounts())
        store.set_places(survey.folder, survey.mounts)
        if executor is None and thread_count() > 1:
            executor = stack.enter_context(ThreadPoolExecutor(thread_count()))
        generation = _Run(store, survey, executor, progress).update(retrain)
        after = store.stamps(generation)
        return IndexUpdate(
            photos=len(after),
            words=len(store.vocabulary(generation)),
            added=len(after.keys() - before.keys()),
            changed=sum(before.get(name, stamp) != stamp for name, stamp in after.items()),
            removed=len(before.keys() - after.keys()),
            trained=generation not in earlier[:1],
            failures={folder / name: survey.failures[name] for name in sorted(survey.failures)},
        )


def _check_same_collection(
    survey: Survey, indexed: Iterable[Path], store: Store, folder: Path
) -> None:
    """Refuse what would empty the index by mistake: a bare mount point, or the wrong folder."""
    names = set(indexed)
    if not survey.stamps and (names or not survey.failures):
        kept = "; is it mounted? The index is left as it is unless you prune it" if names else ""
        raise ImgquantError(f"{folder}: no image files in it{kept}")
    folders = store.folders()
    if names and folders and survey.folder not in folders and names.isdisjoint(survey.stamps):
        raise ImgquantError(
            f"the index is of {folders[-1]}, not {folder}; name another file, or prune this one"
        )


@dataclass(frozen=True)
class _Run:
    store: Store
    survey: Survey
    executor: Executor | None
    progress: Progress | None

    def update(self, retrain: bool) -> Generation:
        """Do all that is due; return the generation that searches now use."""
        generations = self.store.generations()
        if not generations:
            return self._train()
        current, newest = generations[0], generations[-1]
        if self._can_reread(current):
            if retrain or _has_outgrown(newest, photos=len(self.survey.stamps)):
                return self._replace(current, self._train())
            if newest != current:
                return self._replace(current, self._catch_up(newest))
        self._catch_up(current)
        # A few blank photos may have been followed by a few rich ones.
        keypoints = self.store.keypoints(current)
        if _has_outgrown(current, keypoints=keypoints) and self._can_reread(current):
            return self._replace(current, self._train())
        return current

    def _can_reread(self, generation: Generation) -> bool:
        return not any(map(self.survey.is_out_of_reach, self.store.stamps(generation)))

    def _replace(self, old: Generation, new: Generation) -> Generation:
        if not self._can_reread(old):
            return self._catch_up(old)  # New photos must not wait for the missing ones.
        self.store.promote(new)
        return new

    def _train(self) -> Generation:
        # Shuffled, so that the first photos are a fair sample.
        names = sorted(self.survey.stamps, key=lambda n: hashlib.sha256(os.fsencode(n)).digest())
        with closing(self._describe(names)) as described:
            sample, keypoints = [], 0
            for name, features in described:
                sample.append((name, features))
                if (keypoints := keypoints + len(features)) >= _ENOUGH_KEYPOINTS:
                    break
            parts = [features.descriptors for _, features in sample]
            vocabulary = fit_vocabulary(np.concatenate(parts)) if keypoints else blank_vocabulary()
            generation = self.store.add_generation(vocabulary, len(self.survey.stamps), keypoints)
            self._save(generation, chain(sample, described))
        return generation

    def _catch_up(self, generation: Generation) -> Generation:
        survey, known = self.survey, self.store.stamps(generation)
        due = [name for name, stamp in survey.stamps.items() if known.get(name) != stamp]
        with closing(self._describe(due)) as described:
            self._save(generation, described)
        gone = [name for name in known if name not in survey.stamps]
        self.store.drop(generation, [name for name in gone if not survey.is_out_of_reach(name)])
        return generation

    def _describe(self, names: list[Path]) -> Generator[tuple[Path, Features], None, None]:
        paths = [self.survey.folder / name for name in names]
        shown = self.progress(names, len(names)) if self.progress else names
        with closing(run_batch(describe, paths, self.executor, _IN_FLIGHT)) as outcomes:
            for name, (path, outcome) in zip(shown, outcomes, strict=True):
                if isinstance(outcome, ImgquantError):
                    self.survey.give_up(name, str(outcome).removeprefix(f"{path}: "))
                else:
                    yield name, outcome

    def _save(self, generation: Generation, described: Iterator[tuple[Path, Features]]) -> None:
        vocabulary = self.store.vocabulary(generation)
        encoded = (
            (name, self.survey.stamps[name], encode(features, vocabulary)[0])
            for name, features in described
        )
        while batch := list(islice(encoded, _PHOTOS_PER_COMMIT)):
            self.store.put(generation, batch)


def _has_outgrown(generation: Generation, photos: int = 0, keypoints: int = 0) -> bool:
    return generation.keypoints < _ENOUGH_KEYPOINTS and (
        photos > _OUTGROWN * generation.photos or keypoints > _OUTGROWN * generation.keypoints
    )
