"""The failures that a user can mend. Their text is one line: the file, the cause, the remedy."""


class MsimgError(Exception):
    """An input or the work failed. Exit status 1."""


class UsageError(MsimgError):
    """The options cannot be met whatever the data. Exit status 2."""


class WorkStoppedError(MsimgError):
    """The machine stopped the work, not the input; what is done so far is kept for the next try."""


class ReportedError(MsimgError):
    """Inputs failed, and each has had its line. Exit status 1, with nothing more to say."""
