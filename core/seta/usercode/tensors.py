"""Reading torch's tensors without importing torch."""

import sys
from typing import Any


def is_tensor(value: Any) -> bool:
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    return tensor is not None and isinstance(value, tensor)


def tensor_to_array(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    try:
        return tensor.numpy()
    except TypeError:  # NumPy has no bfloat16, and no sparse layout.
        return tensor.to_dense().float().numpy()


def untensored(value: Any) -> Any:
    """A tensor as a NumPy array, which may share its memory; anything else as it is."""
    if not is_tensor(value):
        return value
    tensor = value.detach().cpu().to_dense()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()
    return tensor.numpy(force=True)
