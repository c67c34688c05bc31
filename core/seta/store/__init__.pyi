# What the dashboard may import, each on first use. None of it is a public promise.

from . import workspace as workspace
from .database import SUFFIX as SUFFIX
from .database import storable as storable
from .header import FAILED as FAILED
from .header import FINISHED as FINISHED
from .header import INTERRUPTED as INTERRUPTED
from .header import QUEUED as QUEUED
from .header import RUNNING as RUNNING
from .header import Header as Header
from .header import read_header as read_header
from .reader import NOT_KEPT as NOT_KEPT
from .records import SCORED as SCORED
from .records import SET_ASIDE as SET_ASIDE
from .records import UNSCORED as UNSCORED
from .records import Condition as Condition
from .records import Count as Count
from .records import condition_of as condition_of
from .records import sample_of as sample_of
from .settings import USUAL_LIMIT_RATE as USUAL_LIMIT_RATE
from .settings import Settings as Settings
from .workspace import create as create
from .workspace import list_runs as list_runs
