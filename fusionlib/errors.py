"""The error that every interface shows as a plain message."""


class InputError(ValueError):
    """Something that the user can put right. The message gives the cause and the remedy."""
