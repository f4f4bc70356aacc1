"""Random GLSL compute shaders on integers, whose conditions mix uniform and divergent tests.

Each invocation writes only its own elements and all arithmetic is defined, so there is one result.
"""

import random

import numpy as np

from bench.dispatch import Binding

#: Stores of every width, under whatever mask the conditions leave.
OUTPUTS = {
    "y": ("int", "i4"),
    "b": ("uint8_t", "u1"),
    "h": ("int16_t", "i2"),
    "w": ("int64_t", "i8"),
}
#: How far beyond its own element an invocation reads.
REACH = 8


class RandomShader:
    #: What stands before the declarations, and after the name of the entry point.
    PREAMBLE = ""
    ATTRIBUTES = ""

    def __init__(self, seed: int) -> None:
        self.choose = random.Random(seed)
        self.local_size = self.choose.choice([1, 7, 8, 16, 17, 32, 33, 64, 64, 64])
        self.groups = self.choose.choice([1, 2, 3])
        self._count = self.local_size * self.groups
        #: Conditions share their tests, as those that people write do.
        self._tests = [self._new_test() for _ in range(self.choose.randint(3, 7))]
        self._loops = 0
        numbers = np.random.default_rng(seed)
        self.bindings = [
            Binding(numbers.integers(-1, 5, self._count + REACH, np.int32)),
            *(
                Binding(numbers.integers(0, 9, self._count).astype(code), access="update")
                for _, code in OUTPUTS.values()
            ),
        ]
        self.push = {"p": np.int32(self.choose.randint(0, 3))}
        self.source = self._write()

    def _write(self) -> str:
        buffers = "".join(
            f"layout(binding = {number}) buffer B{number} {{ {element} {name}[]; }};\n"
            for number, (name, (element, _)) in enumerate(OUTPUTS.items(), 1)
        )
        body = "\n  ".join(self._statement(2, False) for _ in range(self.choose.randint(3, 6)))
        return f"""#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
{self.PREAMBLE}layout(local_size_x = {self.local_size}) in;
layout(push_constant) uniform P {{ int p; }};
layout(binding = 0) readonly buffer X {{ int x[]; }};
{buffers}void main() {self.ATTRIBUTES}{{
  int i = int(gl_GlobalInvocationID.x), g = int(gl_WorkGroupID.x), n = x[0], m = x[1];
  int u = n, v = x[i];
  {body}
  y[i] += 3 * u + 5 * v + p;
}}
"""

    def _uniform(self) -> str:
        return self.choose.choice(["n", "n", "m", "p", "g", "x[g]", "u"])

    def _divergent(self) -> str:
        return self.choose.choice(
            ["x[i]", f"x[i + {self.choose.randrange(REACH)}]", "v", "(i & 3)"]
        )

    def _new_test(self) -> str:
        relation = self.choose.choice(["<", ">", ">", "==", "!="])
        match self.choose.randrange(5):
            case 0 | 1:
                return f"{self._uniform()} {relation} {self.choose.randint(0, 2)}"
            case 2:
                return f"i {relation} {self.choose.randrange(self._count)}"
        bound = self.choose.choice([self._uniform(), str(self.choose.randint(0, 3))])
        return f"{self._divergent()} {relation} {bound}"

    def _condition(self, depth: int = 3) -> str:
        if depth == 0 or self.choose.random() < 0.25:
            test = self.choose.choice(self._tests)
        else:
            joint = self.choose.choice([" && ", " || "])
            test = joint.join(self._condition(depth - 1) for _ in range(2))
        return f"(!({test}))" if self.choose.random() < 0.25 else f"({test})"

    def _number(self) -> str:
        first = self.choose.choice([self._uniform(), self._divergent()])
        second = self.choose.choice([self._uniform(), str(self.choose.randint(1, 9))])
        if self.choose.random() < 0.15:
            return f"({self._condition(1)} ? {first} : {second})"
        return f"(({first} {self.choose.choice('+-*^')} {second}) & 63)"

    def _assignment(self) -> str:
        name = self.choose.choice([*OUTPUTS, "y", "u", "v"])
        if name not in OUTPUTS:
            return f"{name} = {self._number()};"
        return f"{name}[i] {self.choose.choice(['=', '^='])} {OUTPUTS[name][0]}({self._number()});"

    def _block(self, depth: int, is_in_loop: bool) -> str:
        statements = (self._statement(depth, is_in_loop) for _ in range(self.choose.randint(1, 2)))
        return f"{{ {' '.join(statements)} }}"

    def _statement(self, depth: int, is_in_loop: bool) -> str:
        if depth == 0:
            return self._assignment()
        match self.choose.randrange(12):
            case 0:
                self._loops += 1
                k, bound = f"k{self._loops}", self.choose.choice(["n", "p", "x[i]", "3"])
                body = self._block(depth - (self._loops > 1), True)
                return f"for (int {k} = 0; {k} < {bound}; ++{k}) {body}"
            case 1 | 2 if is_in_loop:
                return f"if {self._condition(2)} {self.choose.choice(['break', 'continue'])};"
            case 1:
                return f"if {self._condition(2)} {{ {self._assignment()} return; }}"
            case 3:
                selector = self.choose.choice([self._uniform(), self._divergent()])
                arms = [self._assignment() for _ in range(3)]
                return "switch ({}) {{ case 0: {} case 2: {} break; default: {} }}".format(
                    selector, *arms
                )
            case 4 | 5:
                arms = [self._block(depth - 1, is_in_loop) for _ in range(2)]
                return f"if {self._condition()} {arms[0]} else {arms[1]}"
            case 6:
                return f"if {self._condition()} {self._block(depth - 1, is_in_loop)}"
        return f"if {self._condition()} {self._assignment()}"


class RandomSubgroupShader(RandomShader):
    """Its numbers and conditions also depend on which invocations are active."""

    PREAMBLE = """#extension GL_KHR_shader_subgroup_vote : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_EXT_maximal_reconvergence : require
int from_lane(int value, int lane) {
  uint source = uint(lane) % gl_SubgroupSize;
  int taken = subgroupShuffle(value, source);
  return subgroupBallotBitExtract(subgroupBallot(true), source) ? taken : -1;
}
"""
    ATTRIBUTES = "[[maximally_reconverges]] "

    def _uniform(self) -> str:
        if self.choose.random() < 0.6:
            return super()._uniform()
        value = super()._divergent()
        return self.choose.choice(
            [
                f"(subgroup{self.choose.choice(['Add', 'Min', 'Max', 'Xor'])}({value}) & 7)",
                f"subgroupBroadcastFirst({value})",
                f"int(subgroup{self.choose.choice(['Any', 'All', 'AllEqual'])}({value} > 1))",
                f"int(subgroupBallot({value} != 2).x % 61)",
                "int(subgroupBallotBitCount(subgroupBallot(true)))",
            ]
        )

    def _divergent(self) -> str:
        value = super()._divergent()
        if self.choose.random() < 0.6:
            return value
        return self.choose.choice(
            [
                f"(subgroup{self.choose.choice(['In', 'Ex'])}clusiveAdd({value}) & 7)",
                f"from_lane({value}, {super()._divergent()} + i)",
                "int(subgroupElect())",
            ]
        )
