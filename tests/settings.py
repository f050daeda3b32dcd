from groupcap.settings import *  # noqa: F403
