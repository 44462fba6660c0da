"""Reading our own versioned JSON files."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from imgquant.errors import ImgquantError, whole_number

Result = TypeVar("Result")


def read_document(
    data: bytes, kind: str, newest: int, build: Callable[[dict[str, Any]], Result]
) -> Result:
    """Call `build` on a file whose format is "imgquant `kind`", of a version up to `newest`."""
    try:
        document = json.loads(data)
        if not isinstance(document, dict) or document.get("format") != f"imgquant {kind}":
            raise ImgquantError(f"this JSON is not an imgquant {kind} file")
        if whole_number("version", document["version"], 1) > newest:
            raise ImgquantError(f"{kind} version {document['version']} needs a newer imgquant")
        return build(document)
    except ImgquantError:
        raise
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise ImgquantError(f"the {kind} file is damaged ({error})") from error
