"""Sample pipelines. They use only the public names of `seta`."""
