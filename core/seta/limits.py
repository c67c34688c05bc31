"""The largest inputs that SETA accepts, well above real use; docs/reference/data.md lists them."""

_MIB = 1024**2
_GIB = 1024**3

IMAGE_PIXELS = 80_000_000  # one image, or one rendered PDF page
CLIP_SECONDS = 1_800  # one audio sample
VIDEO_BYTES = 1 * _GIB  # one clip's decoded frames
TEXT_CHARACTERS = 1_000_000  # one text sample
TEXT_FILE_BYTES = 512 * _MIB  # a manifest, JSON or text file, which is read whole
SAMPLES = 2_000_000  # in one source

ARCHIVE_BYTES = 16 * _GIB  # all entries of a .zip or .npz, unpacked
ARCHIVE_ENTRIES = 200_000
# Data that real files hold does not shrink this much, so a large entry that does is a zip bomb.
ARCHIVE_RATIO = 200
ARCHIVE_RATIO_FROM_BYTES = 256 * _MIB

FAN_OUT_PER_PAIR = 10_000  # calls in one trace
STORED_OUTPUT_BYTES = 8 * _MIB  # one call's output
