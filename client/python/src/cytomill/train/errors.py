"""It has no dependencies, so the command can report a missing one."""


class TrainingError(Exception):
    """A mistake in what the command was given."""
