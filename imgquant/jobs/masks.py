"""One mask for all the inputs, or a folder with a mask for each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from imgquant.errors import ImgquantError
from imgquant.imagefile.folders import list_folder
from imgquant.imagefile.picture import Picture
from imgquant.imagefile.read import as_picture
from imgquant.jobs.inputs import place_of
from imgquant.jobs.names import folded
from imgquant.jobs.targets import Target

_MASK_ENDING = re.compile(r"[._ -]mask$")


def match_masks(targets: Sequence[Target], folder: Path) -> list[Target]:
    """Give leaf.jpg the files leaf.png, leaf.jpg.png or leaf_mask.png, in any format."""
    by_place, by_name = defaultdict(list), defaultdict(list)
    for file in list_folder(folder).files:
        for name in {folded(file.stem), _MASK_ENDING.sub("", folded(file.stem))}:
            by_place[file.parent, name].append(folder / file)
            by_name[name].append(folder / file)

    def masks_of(target: Target) -> tuple[Path, ...]:
        path, below = target.input.path, target.input.subfolder or Path()
        names = folded(path.name), folded(path.stem)
        # Only a folder that is not laid out as the inputs are is searched as a whole.
        anywhere = () if below.parts and (folder / below).is_dir() else names
        choices = [*(by_place[below, n] for n in names), *(by_name[n] for n in anywhere)]
        others = ([mask for mask in masks if not _is_same(mask, path)] for masks in choices)
        return tuple(next(filter(None, others), ()))

    def with_masks(target: Target) -> Target:
        masks = masks_of(target)
        protected = {**target.guard.protected, **dict.fromkeys(map(place_of, masks), "an input")}
        return replace(target, masks=masks, guard=replace(target.guard, protected=protected))

    return [with_masks(target) for target in targets]


def mask_for(target: Target, given: Path | None, shared: Picture | None) -> Picture | None:
    """The `shared` mask if the one `given` is a file, and otherwise the target's own."""
    if given is None or shared is not None:
        return shared
    if not target.masks:
        raise ImgquantError(f"{given} has no mask named like it")
    if len(target.masks) > 1:
        raise ImgquantError(f"both {target.masks[0]} and {target.masks[1]} could be its mask")
    return as_picture(target.masks[0])


def _is_same(one: Path, other: Path) -> bool:
    return one.name == other.name and one.resolve() == other.resolve()
