"""What counts of the metadata that comes with a model's reply."""

import re
from collections.abc import Mapping
from typing import Any

# What services report of the request itself. Usage follows the input, so tracing twice misses it.
_ABOUT_THE_REQUEST = re.compile(
    r"id|(response|request|message)_?id|(token_)?usage(_metadata)?|\w*eval_count|\w+_duration"
    r"|created(_at)?|completion_start_time|system_fingerprint|headers|metrics|ResponseMetadata"
)
_WHY_IT_ENDED = ("finish_reason", "stop_reason", "stopReason", "done_reason", "incomplete_details")


def counted_metadata(metadata: Mapping[str, Any], of_answer: bool) -> dict[str, Any]:
    """The next component may read any of it. Of a final answer, only why it ended counts."""
    if of_answer:
        return {key: metadata[key] for key in _WHY_IT_ENDED if key in metadata}
    return {key: part for key, part in metadata.items() if not _ABOUT_THE_REQUEST.fullmatch(key)}
