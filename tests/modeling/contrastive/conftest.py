from tests.modeling.training.conftest import one_thread  # noqa: F401
