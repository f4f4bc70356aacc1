"""Branches, loops, calls and variables do what they do on lavapipe, optimized or not."""

import random

import numpy as np
import pytest

from bench.dispatch import Binding, output
from harness import Sennit
from shader_harness import assert_matches_driver, dispatch_of

PROGRAMS = {
    "loops": """
        int run(int x) {
          int sum = 0;
          for (int i = 0; i < 40; ++i) {
            if ((x + i) % 5 == 0) continue;
            if (i > x) break;
            int j = 0;
            do { sum += i * j; } while (++j < (x & 3));
            for (int k = 3; k >= 0; --k) if (sum % 97 == k + 20) return -sum;
          }
          while (true) { sum /= 3; if (sum < 10) break; }
          return sum;
        }""",
    "switches": """
        int run(int x) {
          int y = 1;
          for (int i = 0; i < x; ++i) {
            switch (x + i) {
              case 3: y += 5;
              case 4: case 9: y *= 3; break;
              case 11: continue;
              default: y += i;
              case 20: y ^= 1; break;
              case 31: return 7;
            }
            ++y;
          }
          return y;
        }""",
    "calls": """
        struct Pair { ivec2 numbers; bool flag; float scale[2]; };
        int calls = 3;
        bool step(inout Pair pair, out int twice, int x) {
          ++calls;
          twice = 2 * x;
          pair.numbers.yx = pair.numbers + x;
          pair.scale[x & 1] *= 2.0;
          return pair.flag = x % 3 == 1;
        }
        int run(int x) {
          Pair pair = Pair(ivec2(1, 2), false, float[](1.0, 3.0));
          int twice = 0;
          if (x > 9 && step(pair, twice, x) || x < 30 && step(pair, twice, x + 1)) twice += 100;
          Pair other = x > 20 ? pair : Pair(ivec2(x), true, pair.scale);
          return twice + calls + other.numbers.x * 7 + int(other.flag) + int(other.scale[1]);
        }""",
    "arrays": f"""
        const int squares[40] = int[]({", ".join(str(i * i) for i in range(40))});
        struct Entry {{ uint8_t key; float weight; bool seen; }};
        int run(int x) {{
          int counts[50];
          Entry entries[20];
          ivec2 grid[3][2];
          for (int i = 0; i < 50; ++i) counts[i] = i * x;
          for (int i = 0; i < 20; ++i) entries[i] = Entry(uint8_t(i), float(x), (i & x) == 1);
          for (int i = 0; i < 6; ++i) grid[i / 2][i % 2] = ivec2(i, -i);
          counts[x % 50] += squares[x % 40];
          grid[x % 3][x % 2].y = x;
          Entry entry = entries[x % 20];
          int weight = int(entry.weight) * int(entry.seen);
          return counts[x * 7 % 50] + entry.key + weight + grid[1][x & 1].y;
        }}""",
}

MAIN = """
    layout(local_size_x = 16) in;
    layout(binding = 0) readonly buffer Input { int inputs[]; };
    layout(binding = 1) writeonly buffer Output { int outputs[]; };
    %s
    void main() { outputs[gl_GlobalInvocationID.x] = run(inputs[gl_GlobalInvocationID.x]); }
"""


def check_function(sennit: Sennit, function: str) -> None:
    inputs = np.random.default_rng(0).permutation(64).astype(np.int32)
    bindings = Binding(inputs), output(np.int32, 64)
    dispatch = dispatch_of(sennit, MAIN % function, *bindings, groups=(4, 1, 1))
    assert_matches_driver(sennit, dispatch, also_optimized=True)


@pytest.mark.parametrize("name", PROGRAMS)
def test_program(sennit: Sennit, name: str) -> None:
    check_function(sennit, PROGRAMS[name])


class RandomProgram:
    """Integer code in which many conditions and bounds checks can be decided, and many cannot."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.readable = ["a", "b", "c"]

    def expression(self, depth: int = 2) -> str:
        choose = self.random.choice
        number = choose([0, 1, 2, 3, 7, 8, 31, 63, 64, -1, -5, 2147483647])
        if depth == 0:
            return choose([*self.readable, *self.readable, f"({number})"])
        x, y = self.expression(depth - 1), self.expression(self.random.randrange(depth))
        small = self.random.randint(1, 9)
        forms = [f"({x} {operator} {y})" for operator in "++--*&|^"]
        forms += [f"({x} {operator} {small})" for operator in ["+", "-", "/", "&", ">>", "<<"]]
        forms += [f"int(uint({x}) {operator} {small}u)" for operator in ["/", "%", ">>"]]
        forms += [f"min({x}, {y})", f"max({x}, {y})", f"int(min(uint({x}), uint({y})))"]
        forms += [f"int(int8_t({x}))", f"int(clamp(float({x}), -2.5, 70.0))"]
        return choose(
            [*forms, f"inputs[({x} & 127) - (x & 32)]", f"({self.condition(0)} ? {x} : {y})"]
        )

    def condition(self, depth: int = 1) -> str:
        if depth > 0 and self.random.random() < 0.4:
            return f"({self.condition()} {self.random.choice(['&&', '||'])} {self.condition(0)})"
        cast = self.random.choice(["int", "int", "uint"])
        operator = self.random.choice(["<", "<=", ">", ">=", "==", "!="])
        return f"{cast}({self.expression(depth)}) {operator} {cast}({self.expression(0)})"

    def loop(self, depth: int) -> str:
        i = f"i{depth}"
        limit = self.random.choice(["3", "20", f"({self.expression(1)} & 7)"])
        header = self.random.choice(
            [f"{i} = 0; {i} < {limit}; ++{i}", f"{i} = 19; {i} > -2; --{i}"]
        )
        self.readable.append(i)
        body = self.block(depth - 1, in_loop=True)
        self.readable.pop()
        return f"for (int {header}) {body}"

    def statement(self, depth: int, in_loop: bool) -> str:
        kind = self.random.randrange(7 if depth else 4)
        if kind < 3:
            return f"{'abc'[kind]} {self.random.choice(['=', '+='])} {self.expression()};"
        if kind == 3:
            exits = [f"return a + {self.expression(1)};", *(["break;", "continue;"] * in_loop)]
            return f"if ({self.condition()}) {self.random.choice(exits)}"
        if kind == 4:
            return self.loop(depth)
        sides = self.block(depth - 1, in_loop), self.block(depth - 1, in_loop)
        return f"if ({self.condition()}) {sides[0]} else {sides[1]}"

    def block(self, depth: int, in_loop: bool = False) -> str:
        count = self.random.randint(1, 3)
        return "{\n" + "\n".join(self.statement(depth, in_loop) for _ in range(count)) + "\n}"

    def function(self, name: str) -> str:
        start = "int a = x - 20, b = int(gl_GlobalInvocationID.x), c = 1;"
        return f"int {name}(int x) {{ {start} {self.block(3)} return a * 3 + b * 5 + c; }}\n"


@pytest.mark.parametrize("seed", range(6))
def test_random_programs(sennit: Sennit, seed: int) -> None:
    program = RandomProgram(seed)
    names = [f"part{i}" for i in range(4)]
    total = " ^ ".join(f"{name}(x)" for name in names)
    functions = "".join(program.function(name) for name in names)
    check_function(sennit, f"{functions} int run(int x) {{ return {total}; }}")


@pytest.mark.parametrize("shared", [0, 2])
@pytest.mark.parametrize(
    "condition",
    [
        "x[i] > 1 && (n > 1 || (i > 20 || n > 1))",
        "(i > 20 && x[i + 4] > 1) || (n > 1 && !(i > 20))",
    ],
)
def test_conditions_that_mix_uniform_and_divergent_tests(sennit, condition, shared):
    source = f"""
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer X {{ int x[]; }};
        layout(binding = 1) buffer Y {{ int y[]; }};
        void main() {{
          int i = int(gl_GlobalInvocationID.x), n = x[0];
          if ({condition}) y[i] += 2;
        }}"""
    x = np.arange(shared, shared + 68, dtype=np.int32) % 5
    dispatch = dispatch_of(sennit, source, Binding(x), output(np.int32, 64))
    assert_matches_driver(sennit, dispatch, also_optimized=True)
