"""Everything that can happen. A name, once stored, keeps its meaning for ever.

To change an event's shape, raise its ``schema_version`` and extend its ``upcast``.
"""

from toedac.domain.events.archive import *  # noqa: F403
from toedac.domain.events.attempts import *  # noqa: F403
from toedac.domain.events.base import EVENTS as EVENTS
from toedac.domain.events.base import Event as Event
from toedac.domain.events.children import *  # noqa: F403
from toedac.domain.events.experience import *  # noqa: F403
from toedac.domain.events.files import *  # noqa: F403
from toedac.domain.events.opening import *  # noqa: F403
from toedac.domain.events.outside import *  # noqa: F403
from toedac.domain.events.permissions import *  # noqa: F403
from toedac.domain.events.recovery import *  # noqa: F403
from toedac.domain.events.requests import *  # noqa: F403
from toedac.domain.events.sessions import *  # noqa: F403
from toedac.domain.events.trials import *  # noqa: F403
