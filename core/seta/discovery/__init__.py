"""Finding the models that a function calls, and watching them."""
