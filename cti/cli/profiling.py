"""Commands that characterize a codelet."""


def attach() -> None:
    raise NotImplementedError
