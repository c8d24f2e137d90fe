"""How well a codelet's configurations carry from one device to another."""


def portability() -> None:
    raise NotImplementedError
