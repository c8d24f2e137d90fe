from tests.parsing import forked_parser  # noqa: F401
