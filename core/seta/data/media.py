"""Which files are samples by themselves, and the reader of each."""

from collections.abc import Callable
from functools import partial
from typing import Any

from seta.data.arrays import read_array
from seta.data.audio import read_audio
from seta.data.containers import holds_only_audio
from seta.data.images import read_image
from seta.data.pdf import pdf_entries
from seta.data.sample_set import Broken, Entry, Note, describe
from seta.data.storage import File
from seta.data.text import read_document
from seta.data.video import read_video
from seta.errors import SetaError

IMAGES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".avif", ".heic", ".heif", ".hif", ".pdf"),
)
AUDIO = (
    *(".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".au", ".caf"),
    *(".m4a", ".aac", ".wma", ".weba", ".mka", ".amr", ".aifc", ".w64", ".sph"),
)
MEDIA = IMAGES + AUDIO
# Apart from the others, since a video beside them is passed over.
VIDEOS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi")
SAMPLE_FILES = (*MEDIA, *VIDEOS, ".npy", ".txt")
_READERS: dict[str, Callable[[File, Note], Any]] = {
    **dict.fromkeys(IMAGES, read_image),
    **dict.fromkeys(AUDIO, read_audio),
    **dict.fromkeys(VIDEOS, read_video),
    ".npy": read_array,
    ".txt": read_document,
}


def file_entries(file: File, name: str) -> list[Entry]:
    """The sample that a file is, or one for each page of a PDF."""
    if file.suffix == ".pdf":
        try:
            return pdf_entries(file, name)
        except Exception as error:  # PDFium and the archive around it have errors of their own.
            return [Entry(name, Broken(describe(error)))]
    reader = _READERS.get(file.suffix) or (read_audio if holds_only_audio(file) else read_image)
    return [Entry(name, partial(reader, file))]


def read_one(file: File, note: Note) -> Any:
    first, *pages = file_entries(file, file.name)
    if pages:
        raise SetaError(f"{file.name} has several pages, where one is expected. Split it.")
    return first.read(note)


def unknown_format(file: File) -> SetaError:
    if file.suffix in (".pkl", ".pickle", ".pt", ".pth", ".joblib"):
        remedy = "Pickles can run code, so they are never loaded: save it as .npz."
    elif file.suffix in (".xls", ".xlsb", ".ods"):
        remedy = "Save it as .xlsx or CSV."
    elif file.suffix in (".yaml", ".yml", ".xml"):
        remedy = "For YOLO or Pascal VOC labels, give the folder that holds them and the images."
    else:
        remedy = (
            "Give images, audio, video, PDF, a zip, .npy, .npz, CSV, TSV, Excel, Parquet, JSON, "
            "JSON Lines or .txt, or a load= function."
        )
    return SetaError(f"{file.name} is in no format that SETA reads. {remedy}")
