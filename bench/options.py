"""Types of command-line options, shared by `./dev bench` and `./dev agree`."""

import argparse
from collections.abc import Callable, Collection


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"expected a positive whole number, got '{text}'")
    return int(text)


def one_of(choices: Collection[str]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise argparse.ArgumentTypeError(f"expected one of {', '.join(choices)}, got '{text}'")
        return text

    return parse


def add_list[T](
    parser: argparse.ArgumentParser, flag: str, parse: Callable[[str], T], default: Collection[T]
) -> None:
    """Adds an option whose values are separated by commas or spaces."""

    class Store(argparse.Action):
        def __call__(self, _: object, namespace: object, words: object, __: object = None) -> None:
            assert isinstance(words, list)
            try:
                values = [parse(item) for word in words for item in word.split(",")]
            except argparse.ArgumentTypeError as error:
                raise argparse.ArgumentError(self, str(error)) from error
            setattr(namespace, self.dest, list(dict.fromkeys(values)))

    summary = f"default: {','.join(map(str, default))}"
    parser.add_argument(flag, nargs="+", action=Store, default=list(default), help=summary)
