"""PDF pages as images."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seta.data.image_files import check_pixels
from seta.data.sample_set import Entry, Note, check_count
from seta.data.storage import File
from seta.errors import SetaError

DPI = 150
_PDFIUM = threading.Lock()  # PDFium crashes when two threads use it, even on different files.


def pdf_entries(file: File, name: str) -> list[Entry]:
    with _opened(file) as document:
        count = len(document)
    check_count(count, name)
    return [
        Entry(f"{name}#{page}", partial(_render, file, page), meta={"page": page})
        for page in range(1, count + 1)
    ]


def _render(file: File, number: int, note: Note) -> NDArray[np.uint8]:
    note(f"PDF pages were rendered at {DPI} dots per inch.")
    scale = DPI / 72
    with _opened(file) as document:
        document.init_forms()  # Otherwise filled-in fields stay blank.
        with closing(document[number - 1]) as page:
            check_pixels(page.get_width() * scale, page.get_height() * scale)
            with closing(page.render(scale=scale)) as bitmap:
                return np.array(bitmap.to_pil().convert("RGB"))


@contextmanager
def _opened(file: File) -> Iterator[Any]:
    import pypdfium2

    with _PDFIUM, file.open() as stream:
        try:
            with closing(pypdfium2.PdfDocument(stream)) as document:
                yield document
        except pypdfium2.PdfiumError as error:
            if "password" in str(error).lower():
                raise SetaError("the PDF needs a password. Save a copy without one.") from error
            raise SetaError("it is damaged, or is not a PDF.") from error
