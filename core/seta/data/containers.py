"""Opening audio and video files with FFmpeg, which tells their format by their content."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from seta.data.storage import File
from seta.errors import SetaError

# No playlists, which FFmpeg would follow to other files and to the network.
_FORMATS = "mov,matroska,avi,asf,ogg,wav,w64,flac,mp3,aac,aiff,au,caf,amr,nistsphere"
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none"}


@contextmanager
def opened(file: File, kind: str) -> Iterator[Any]:
    """The file's main stream of this `kind`, "audio" or "video". Its `container` is open."""
    import av

    remedy = "H.264 in MP4" if kind == "video" else "WAV"
    try:
        with (
            file.open() as source,
            av.open(source, "r", options=_OPTIONS, metadata_errors="replace") as container,
        ):
            if not (streams := _streams(container, kind)):
                raise SetaError(f"it holds no {kind}.")
            stream = container.streams.best("video") if kind == "video" else streams[0]
            if not (stream and stream.codec_context):
                raise SetaError(f"its {kind} has an unknown codec. Save it as {remedy}.")
            yield stream
    except av.FFmpegError as error:
        raise SetaError(
            f"it is cut off, damaged, or in no supported {kind} format ({error.strerror}). "
            f"Copy it again, or save it as {remedy}."
        ) from error


def holds_only_audio(file: File) -> bool:
    with suppress(SetaError, OSError), opened(file, "audio") as stream:
        return not _streams(stream.container, "video")
    return False


def _streams(container: Any, kind: str) -> list[Any]:
    """An album's cover is no video."""
    streams = getattr(container.streams, kind)
    return [one for one in streams if not one.disposition & one.disposition.attached_pic]
