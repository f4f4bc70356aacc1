"""Seeded truncations and byte changes of a model in each format."""

import random
from dataclasses import replace

from tests.robustness.program import Case, Program
from tests.robustness.specimens import make_specimens

#: A byte that becomes another of its own kind often leaves a text that still parses.
KINDS = (b"0123456789", b"+-*/%&|^<>")


def damage_byte(content: bytearray, choose: random.Random) -> None:
    at = choose.randrange(len(content))
    old = content[at]
    flipped = old ^ 1 << choose.randrange(8)
    content[at] = choose.choice([0, 0x7F, 0x80, 0xFF, flipped, flipped, old + 1, old - 1]) % 256


def damage_text(content: bytearray, choose: random.Random) -> None:
    at, kind = choose.choice(
        [(at, kind) for kind in KINDS for at, byte in enumerate(content) if byte in kind]
    )
    content[at] = choose.choice(kind)


def damaged(specimen: Case, seed: int) -> Case:
    choose = random.Random(seed)
    content = bytearray(specimen.content)
    if seed % 10 == 0:
        del content[choose.randrange(len(content)) :]
    else:
        change = damage_text if content.isascii() and seed % 2 == 1 else damage_byte
        for _ in range(choose.choice([1, 1, 1, 2, 3])):
            change(content, choose)
    return replace(specimen, name=f"{seed}-{specimen.name}", content=bytes(content))


def check_damage(program: Program, seeds: range) -> bool:
    passes = True
    for specimen in make_specimens(program.folder):
        # Were the whole model refused, so would every damaged one be, and nothing be learnt.
        program.run(specimen).report()
        passes &= program.survives(specimen.name, (damaged(specimen, seed) for seed in seeds))
    return passes
