"""Questions asked of a stored run. Nothing here runs a model or any of the user's code."""
