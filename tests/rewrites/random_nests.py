"""Random loop nests in unlike styles, whose results depend on the order of their statements."""

import random

SIZE = "(n + 4) * (n + 4)"


class Writer:
    def __init__(self, seed, number):
        self.random = random.Random(seed)
        self.number = number
        self.style = self.random.choice(["flat", "flat", "rows", "macro", "helper"])
        self.counter = self.random.choice(["int ", "int ", "", "size_t "])
        self.scalars = 0

    def function(self, name):
        matrix = "{0} {1}[][n + 4]" if self.style == "rows" else "{0} *{1}"
        arrays = ", ".join(matrix.format(self.number, array) for array in "abc")
        lines = [f"static void {name}(int n, {arrays}, {self.number} *x, {self.number} *y)", "{"]
        lines += [
            "    const int w = n + 4;",
            "    int i, j, k;",
            f"    {self.number} s = 1, t = 2;",
        ]
        lines += self.deeper(self.loop([], ["s"], self.random.choice([2, 3, 3])))
        if self.random.random() < 0.3:
            lines.append("    x[0] = s;")
        return "\n".join([*lines, "}", ""])

    def deeper(self, lines):
        return [f"    {line}" for line in lines]

    def loop(self, counters, scalars, depth):
        name, choose = "ijk"[len(counters)], self.random.choice
        outer = counters[-1:] if self.random.random() < 0.3 else []
        low, high = choose(["1", "1", "2"]), choose(["< n", "< n", "<= n"])
        if outer and self.random.random() < 0.5:
            low = choose([outer[0], f"{outer[0]} + 1"])
        elif outer:
            high = choose([f"< {outer[0]}", f"<= {outer[0]}"])
        header = f"for ({self.counter}{name} = {low}; {name} {high}; {name}++)"
        if self.random.random() < 0.1:
            header = f"for ({self.counter}{name} = n; {name} >= 1; {name}--)"
        pragma = ["#pragma GCC unroll 2"] if self.random.random() < 0.03 else []
        counters, scalars, body = [*counters, name], list(scalars), []
        if len(counters) == depth:
            body += self.statements(counters, scalars, choose([1, 1, 2]))
        else:
            body += self.declarations(counters, scalars)
            body += self.statements(counters, scalars, choose([0, 0, 0, 1]))
            for _ in range(choose([1, 1, 1, 2])):
                body += self.loop(counters, scalars, depth)
            if len(scalars) > 1 and self.random.random() < 0.7:
                body.append(f"{self.element(counters, 'cx')} = {scalars[-1]};")
            body += self.statements(counters, scalars, choose([0, 0, 0, 1]))
        return [*pragma, f"{header} {{ /* over {name} */", *self.deeper(body), "}"]

    def declarations(self, counters, scalars):
        if self.random.random() < 0.5:
            return []
        if self.random.random() < 0.3 and "t" not in scalars:
            scalars.append("t")
            return ["t = 0;"]
        self.scalars += 1
        scalars.append(name := f"v{self.scalars}")
        return [
            f"{self.number} {name} = {self.random.choice(['0', self.element(counters, 'abcxy')])};"
        ]

    def statements(self, counters, scalars, count):
        return [self.statement(counters, scalars) for _ in range(count)]

    def statement(self, counters, scalars):
        choose = self.random.choice
        usable = scalars[1:] or (scalars if self.random.random() < 0.2 else [])
        is_scalar = usable and self.random.random() < 0.6
        target = choose(usable) if is_scalar else self.element(counters, "ccbx")
        first = self.element(counters, "aaabc")
        second = choose([*usable, *[self.element(counters, "abyyx")] * 4, counters[-1]])
        scale = " / 64" if self.number == "double" else ""
        value = choose([f"{first} * {second}{scale}", f"({first} - {second}){scale}"])
        text = choose(
            [f"{target} += {value};"] * 4
            + [f"{target} = {target} / 2 + {value};", f"{target} = {value};"]
        )
        return f"if ({first} > {second}) {text}" if self.random.random() < 0.1 else text

    def element(self, counters, arrays):
        array, choose = self.random.choice(arrays), self.random.choice
        picked = (
            self.random.sample(counters, 2)
            if len(counters) > 1
            else [*counters, "1"][:: choose([1, -1])]
        )
        row, column = (name + choose([""] * 8 + [" + 1", " - 1"]) for name in picked)
        if array in "xy":
            return f"{array}[{row}]"
        if self.style == "rows":
            return f"{array}[{row}][{column}]"
        index = {"flat": "({}) * w + {}", "macro": "AT({}, {})", "helper": "at({}, {}, w)"}[
            self.style
        ]
        return f"{array}[{index.format(row, column)}]"


def program(seed, count, number):
    """An entry that calls each nest on its own part of five arrays. Some calls pass one twice."""
    source = random.Random(seed)
    functions = [Writer(source.random(), number).function(f"nest{n}") for n in range(count)]
    calls = []
    for n in range(count):
        arrays = source.choice(["abcxy"] * 8 + ["cbcxy", "abcxx"])
        calls.append(
            f"    nest{n}(n, {', '.join(f'(void *)({a} + {n} * {SIZE})' for a in arrays)});"
        )
    parameters = ", ".join(f"{number} *{array}" for array in "abcxy")
    return "\n".join(
        [
            "#include <stddef.h>",
            "#define AT(row, column) ((row) * w + (column))",
            "static inline int at(int row, int column, int width) { return row * width + column; }",
            *functions,
            f"void kernel(int n, {parameters})\n{{",
            *calls,
            "}\n",
        ]
    )
