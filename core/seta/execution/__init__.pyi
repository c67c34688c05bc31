# What the dashboard may import, each on first use. None of it is a public promise.

from . import launching as launching
from .coordinator import carry_out as carry_out
from .experiment import Experiment as Experiment
from .experiment import prepare as prepare
from .explaining.explaining import explained as explained
from .fixing.launching import attempt_on as attempt_on
from .fixing.launching import launch_fixes as launch_fixes
from .fixing.trying import Trials as Trials
from .progress import Progress as Progress
from .starting import cautions as cautions
from .starting import reopen as reopen
