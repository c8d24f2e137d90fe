"""Random loop nests in unlike styles, whose results depend on the order of their statements."""

import random

SIZE = "(n + 4) * (n + 4)"
PARALLEL = "#pragma omp parallel for"


class Writer:
    def __init__(self, seed, number):
        self.random = random.Random(seed)
        self.number = number
        self.style = self.random.choice(["flat", "flat", "rows", "macro", "helper", "struct"])
        self.counter = self.random.choice(["int ", "int ", "", "size_t "])
        self.scalars = 0

    def function(self, name):
        matrix = "{0} {1}[][n + 4]" if self.style == "rows" else "{0} *{1}"
        arrays = ", ".join(matrix.format(self.number, array) for array in "abc")
        lines = [
            "const int w = n + 4;",
            "int i, j, k;",
            f"{self.number} s = 1, t = 2;",
            *[f"struct {{ {self.number} *a, *b, *c; }} g = {{a, b, c}};"]
            * (self.style == "struct"),
        ]
        kinds = [self.anything] * 5 + [self.stencil, self.solver, self.neighbours, self.parallel]
        lines += self.random.choice([*kinds, self.product, self.relaxation])()
        if self.random.random() < 0.3:
            lines.append("x[0] = s;")
        head = f"static void {name}(int n, {arrays}, {self.number} *x, {self.number} *y)"
        return "\n".join([head, "{", *self.deeper(lines), "}", ""])

    def anything(self):
        return self.loop([], ["s"], self.random.choice([2, 3, 3]))

    def neighbours(self):
        """Loops in a row over one range."""
        depth, lines = self.random.choice([1, 2]), []
        for _ in range(self.random.choice([2, 3])):
            body = self.statements("ij"[:depth], [], 1)
            for name in reversed("ij"[:depth]):
                body = self.around(name, body)
            lines += body
        return lines

    def stencil(self):
        """Sweeps in a time loop, with now and then a statement for the edge."""
        choose, sweeps = self.random.choice, []
        is_flat = self.random.random() < 0.3
        for _ in range(choose([1, 2, 2, 3])):
            target, *sources = (choose("xy" if is_flat else "abc") for _ in range(3))
            near = ["", "", " + 1", " - 1", " + 2"]
            reads = (self.at(s, "j" + choose(near), "k" + choose(near)) for s in sources)
            update = [f"{self.at(target, 'j', 'k')} = ({' + '.join(reads)}) / 2;"]
            inner = update if is_flat else self.around("k", update)
            sweeps += self.around(
                "j", inner, choose(["1", "2"]), choose(["< n", "<= n", "< n - 1"])
            )
            if self.random.random() < 0.3:
                edge = self.at(target, choose(["0", "1", "n"]), "k")
                sweeps += [f"{edge} += i;"] if is_flat else self.around("k", [f"{edge} += i;"])
        return self.around("i", sweeps)

    def solver(self):
        """Each j gathers from the earlier ones, and is then finished."""
        choose = self.random.choice
        own = self.at("c", "i", "j")
        other = self.at(choose("aac"), *choose([("k", "j"), ("j", "k")]))
        total = choose([own, "t"])
        term = f"{self.at('c', 'i', choose(['k', 'k', 'k + 1']))} * {other}{self.scale}"
        body = [f"t = {own};"] if total == "t" else self.statements("ij", [], choose([0, 1]))
        body += self.around("k", [f"{total} -= {term};"], "1", choose(["< j", "< j", "<= j"]))
        body += [f"{own} = {total} / 2 + {self.element('ij', 'abcy')};"]
        return self.around("i", self.around("j", body, "1", choose(["< n", "< i"])))

    def product(self):
        choose = self.random.choice
        factors = self.at("a", "i", "k"), self.at(choose("aabc"), "j", "k")
        inner = self.around("k", [f"t += {' * '.join(factors)}{self.scale};"])
        body = ["t = 0;", *inner, f"{self.at('c', 'i', 'j')} {choose(['=', '+='])} t;"]
        return self.around("i", self.around("j", body, *choose([(), ("i",), ("1", "<= i")])))

    def relaxation(self):
        own, way = self.at("c", "j", "k"), f"{self.at('c', 'j', 'i')} + {self.at('c', 'i', 'k')}"
        update = self.random.choice([f"{own} = ({way}) / 2;", f"if ({way} > {own}) {own} = {way};"])
        return self.around("i", self.around("j", self.around("k", [update])))

    def parallel(self):
        """Only the i loop is free of races: an iteration writes its own row, or column."""
        own = self.at("c", *self.random.choice([("i", "j"), ("j", "i"), ("1", "i")]))
        update = [f"{own} = {own} / 2 + {self.element('ijk', 'y')} + {self.element('ijk', 'a')};"]
        loops = self.around("i", self.around("j", self.around("k", update)))
        return [PARALLEL + " private(j, k)" * (not self.counter), *loops]

    def around(self, name, body, low="1", high="< n"):
        header = f"for ({self.counter}{name} = {low}; {name} {high}; {name}++)"
        return [f"{header} {{ /* over {name} */", *self.deeper(body), "}"]

    def deeper(self, lines):
        return [f"    {line}" for line in lines]

    def loop(self, counters, scalars, depth):
        name, choose = "ijk"[len(counters)], self.random.choice
        outer = [choose(counters)] if counters and self.random.random() < 0.4 else []
        low, high = choose(["1", "1", "2"]), choose(["< n", "< n", "<= n"])
        if outer and self.random.random() < 0.5:
            low = choose([outer[0], f"{outer[0]} + 1"])
        elif outer:
            high = choose([f"< {outer[0]}", f"<= {outer[0]}"])
        pragma = ["#pragma GCC unroll 2"] if self.random.random() < 0.03 else []
        counters, scalars, body = [*counters, name], list(scalars), []
        if len(counters) == depth:
            if self.random.random() < 0.05:
                body.append(f"if ({self.element(counters, 'a')} > y[1]) continue;")
            body += self.statements(counters, scalars, choose([1, 1, 2]))
        else:
            body += self.declarations(counters, scalars)
            body += self.statements(counters, scalars, choose([0, 0, 0, 1]))
            for _ in range(choose([1, 1, 1, 2])):
                body += self.loop(counters, scalars, depth)
            if len(scalars) > 1 and self.random.random() < 0.7:
                body.append(
                    f"{self.element(counters, 'cx')} = {scalars[-1]}{choose(['', ' / 2'])};"
                )
            body += self.statements(counters, scalars, choose([0, 0, 0, 1]))
        lines = self.around(name, body, low, high)
        if self.random.random() < 0.12:
            lines[0] = f"for ({self.counter}{name} = n; {name} >= 1; {name}--) {{ /* over {name} */"
        return [*pragma, *lines]

    def declarations(self, counters, scalars):
        if self.random.random() < 0.5:
            return []
        start = self.random.choice(["0", self.element(counters, "abcxy")])
        if self.random.random() < 0.3 and "t" not in scalars:
            scalars.append("t")
            return [f"t = {start};"]
        self.scalars += 1
        scalars.append(name := f"v{self.scalars}")
        return [f"{self.number} {name} = {start};"]

    def statements(self, counters, scalars, count):
        return [self.statement(counters, scalars) for _ in range(count)]

    @property
    def scale(self):
        return " / 64" if self.number == "double" else ""

    def statement(self, counters, scalars):
        choose = self.random.choice
        usable = scalars[1:] or (scalars if self.random.random() < 0.2 else [])
        is_scalar = usable and self.random.random() < 0.6
        target = choose(usable) if is_scalar else self.element(counters, "ccbx")
        first = self.element(counters, "aaabc")
        second = choose([*usable, *[self.element(counters, "abyyx")] * 4, counters[-1]])
        value = choose([f"{first} * {second}{self.scale}", f"({first} - {second}){self.scale}"])
        text = choose(
            [f"{target} += {value};"] * 5
            + [f"{target} = {target} / 2 + {value};", f"{target} = {value};"]
            + [f"{target} = {target} > {first} ? {target} : {first};"]
        )
        return f"if ({first} > {second}) {text}" if self.random.random() < 0.1 else text

    def element(self, counters, arrays):
        choose = self.random.choice
        picked = self.random.sample(counters, 2) if len(counters) > 1 else [*counters, "1"]
        picked = picked[:: choose([1, -1])]
        return self.at(
            choose(arrays), *(name + choose([""] * 8 + [" + 1", " - 1"]) for name in picked)
        )

    def at(self, array, row, column):
        if array in "xy":
            return f"{array}[{row}]"
        if self.style == "rows":
            return f"{array}[{row}][{column}]"
        index = {"macro": "AT({}, {})", "helper": "at({}, {}, w)"}.get(self.style, "({}) * w + {}")
        return f"{'g.' * (self.style == 'struct')}{array}[{index.format(row, column)}]"


def program(seed, count, number):
    """An entry that calls each nest on its own part of five arrays. Some calls pass one twice."""
    source = random.Random(seed)
    functions = [Writer(source.random(), number).function(f"nest{n}") for n in range(count)]
    calls = []
    for n, function in enumerate(functions):
        arrays = source.choice(["abcxy"] * 8 + ["cbcxy", "abcxx"] * (PARALLEL not in function))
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
