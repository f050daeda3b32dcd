from jobs.errors import UserError


class InputError(UserError):
    """A file or a setting that cannot be used."""


class ModelError(UserError):
    """A pretrained model that cannot be fetched or does not suit the task."""
