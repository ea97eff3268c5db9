"""The exception for errors in user input."""


class InputError(Exception):
    """An error in the game file, the logs or the command line. It is not retried."""
