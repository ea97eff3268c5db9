"""Display the log records of `m3rec_jobs` as progress on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.status import Status
from rich.text import Text


class _ProgressHandler(logging.Handler):
    """Prints each record of level INFO or above. A DEBUG record becomes the text of `spinner`."""

    def __init__(self, spinner: Status) -> None:
        super().__init__()
        self.spinner = spinner

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            text = Text(f"Warning: {record.getMessage()}", style="yellow")
        else:
            text = Text(record.getMessage())
        if record.levelno >= logging.INFO:
            self.spinner.console.print(text, soft_wrap=True)
        else:
            self.spinner.update(text)
        self.spinner.start()


@contextmanager
def show_progress() -> Iterator[None]:
    """Print log records while the context is open. A terminal also shows the current activity."""
    spinner = Console(stderr=True).status("Working")
    handler = _ProgressHandler(spinner)
    logger = logging.getLogger("m3rec_jobs")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        spinner.stop()
