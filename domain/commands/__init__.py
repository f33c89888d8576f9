"""What can be asked of a task."""

from toedac.domain.commands.attempts import *  # noqa: F403
from toedac.domain.commands.base import *  # noqa: F403
from toedac.domain.commands.endings import *  # noqa: F403
from toedac.domain.commands.opening import *  # noqa: F403
from toedac.domain.commands.owner import *  # noqa: F403
from toedac.domain.commands.recovery import *  # noqa: F403
