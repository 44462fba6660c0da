"""What the page is told when something cannot be done."""

import os
import traceback

from imgquant.errors import ImgquantError, as_failure
from imgquant.gui.folder import Folder


class NeedsConsentError(ImgquantError):
    """The request would replace a file. The message is the question to ask."""


def explain(error: Exception, folder: Folder) -> str:
    """One line, in which files go by their names within the `folder`."""
    if isinstance(error, ImgquantError | OSError | MemoryError):
        return str(as_failure(error)).replace(f"{folder.root}{os.sep}", "")
    traceback.print_exception(error)
    return f"imgquant has a fault, which the terminal describes: {error!r}"
