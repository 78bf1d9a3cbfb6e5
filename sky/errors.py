"""The one kind of error that is shown to users as a message, without a traceback."""


class InputError(Exception):
    """Something the user can put right.

    The message names the file, the place, the cause and the way out, as far as each is known.
    """
