"""Random loops of `if`s, math calls and mixed types, with NaNs and loops that never run."""

import random

PRELUDE = """#include <math.h>
#define SQR(x) ((x) * (x))
#define AT(array, index) array[index]
#define LOOSE s + 1
#define THIRD 1.0 / 3
static double bell(double x) { return exp(-x * x); }
"""


class Writer:
    def __init__(self, seed, *, finite):
        self.random, self.finite = random.Random(seed), finite
        self.choose = self.random.choice

    def value(self, names, depth):
        if not depth or self.random.random() < 0.15:
            return self.choose([*names, *names, "0.5", "2", "0.3", "M_PI", "THIRD", "1.5f"])
        a, b = self.value(names, depth - 1), self.value(names, depth - 1)
        forms = [
            *(f"{a} + {b}", f"({a} - {b}) / 4", f"{a} * 0.25", f"-({a})", f"sin({a})"),
            *(f"fmax({a}, {b})", f"fminf({a}, {b})", f"exp(-fabs({a}))", f"sqrt(SQR({a}) + 1)"),
            *(f"bell({a})", f"pow(fabs({a}) + 1, 0.7)", f"({a}) / (2 + fabs(y[i]))"),
            *(f"(j > 2 ? {a} : {b})", f"(double)({a})", f"({a}) / LOOSE"),
        ]
        return self.choose(forms if self.finite else [*forms, f"log({a} - 0.4)"])

    def statement(self):
        names = self.choose([["s"], ["s", "y[i]"], ["x[0]", "s"], *[["y[j]", "x[j]", "s"]] * 3])
        target = self.choose(["x[j]", "x[j]", "AT(x, j)", "x[i]", "x[j + 1]"])
        value, other = self.value(names, 3), self.value(names, 1)
        test = self.choose(["<", ">", "<=", ">="])
        forms = [f"{target} = 0.5 * {target} + 0.1 * sin({value});", f"{target} = {value};"]
        if self.finite:  # Rounding must not decide a branch.
            return self.choose([*forms, f"if ({value} < {target}) {target} = {value};"])
        return self.choose(
            [
                *forms,
                f"if ({other} {test} {target}) {target} = {other};",
                f"if ({target} {test} 0.5) {{ {target} -= {value}; }}",
                f"if ({target} < 0.3) {target} = 0; else if (s {test} y[j]) {target} = {other};",
                f"if (k[j] {test} k[j + 1] - 9) k[j] = {self.choose(['j', '7u', 'k[j] * 0.5'])};",
                f"if (y[j] {test} 0.5) {target} = {value};",
            ]
        )

    def function(self, name):
        body = [self.statement() for _ in range(self.choose([1, 1, 2]))]
        inner = body[0] if len(body) == 1 else "{ " + " ".join(body) + " }"
        gap = self.choose([" ", "\n        "])
        limit = self.choose(["n - 1", "i", "n - 1", "n - 99", "3"])
        return (
            f"static void {name}(int n, float s, float *x, float *y, int *k)\n{{\n"
            f"    for (int i = 0; i < n; i++){gap}for (int j = 0; j < {limit}; j++) {inner}\n}}\n"
        )


def program(seed, count, *, finite):
    """Each function works on its own rows. Some calls pass one array twice."""
    source = random.Random(seed)
    functions = [Writer(source.random(), finite=finite).function(f"f{n}") for n in range(count)]
    calls = [
        f"    f{n}(n, 0.7f, a + {n} * n, {source.choice('bbbba')} + {n} * n, k + {n} * n);\n"
        for n in range(count)
    ]
    entry = "void kernel(int n, float *a, float *b, int *k)\n{\n" + "".join(calls) + "}\n"
    return "\n".join([PRELUDE, *functions, entry])
