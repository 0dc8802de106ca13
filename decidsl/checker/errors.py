"""How a check ends, other than in a proof."""


class Malformed(Exception):
    """The file is no certificate."""


class TooLarge(Malformed):
    """To tell whether it is one would take more memory or time than is allowed."""


class Rejected(Exception):
    """A claim is false, or is not proven."""


def require(true: bool, otherwise: str) -> None:
    if not true:
        raise Rejected(otherwise)


def expect(true: bool, otherwise: str) -> None:
    if not true:
        raise Malformed(otherwise)
