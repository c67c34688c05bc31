"""Working with users' functions and objects: signatures, fields, tensors, seeds and errors."""
