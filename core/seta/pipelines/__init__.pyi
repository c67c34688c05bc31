# What the dashboard may import, each on first use. None of it is a public promise.

from .graph import ROUTING as ROUTING
from .graph import ComponentInfo as ComponentInfo
from .graph import Graph as Graph
from .loading import split_reference as split_reference
from .versions import split_revision as split_revision
