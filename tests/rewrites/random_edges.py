"""Random kernels with boundary conditions, in the styles that people write them."""

import random
import re

PRELUDE = """\
#include <stddef.h>
#include <stdlib.h>
#define R 2
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(v, lo, hi) MIN(MAX(v, lo), hi)
#define AT(p, row, column) p[(row) * w + (column)]
static inline int clampi(int v, int lo, int hi) { return v < lo ? lo : v > hi ? hi : v; }
static inline int wrap(int i, int n) { i %= n; return i < 0 ? i + n : i; }
static inline int mirror(int i, int n)
{
    if (n == 1) return 0;
    while (i < 0 || i >= n) { if (i < 0) i = -i; else i = 2 * n - 2 - i; }
    return i;
}
static inline float pixel(const float *p, int w, int h, int x, int y)
{
    if (x < 0 || x >= w || y < 0 || y >= h) return 0;
    return p[y * w + x];
}
"""
SIZES = ("int", "int", "long", "unsigned", "size_t")
WINDOWS = (
    ("for (int dA = -r; dA <= r; dA++)", "dA"),
    ("for (int dA = -R; dA <= R; ++dA)", "dA"),
    ("for (int dA = 1; dA >= -1; dA--)", "dA"),
    ("for (int kA = 0; kA < r; kA++)", "kA - r / 2"),
    ("for (int kA = 0; kA < 2 * r + 1; kA++)", "kA - half"),
    ("for (int kA = 0; kA < 3; kA++)", "kA * r"),
    ("for (long kA = 0; kA < r; kA += 2)", "-kA"),
    ("", "-1"),
    ("", "r"),
)
FOLDED = (
    "int AA = V; if (AA < 0) AA = 0; if (AA >= N) AA = N - 1;",
    "int AA = V;\nif (AA < 0) {\nAA = 0;\n} else if (AA > N - 1) {\nAA = N - 1;\n}",
    "int AA;\nif (V < 0) AA = 0;\nelse if (V >= N) AA = N - 1;\nelse AA = V;",
    "int AA = V; AA = clampi(AA, 0, N - 1);",
    "int AA = V; while (AA < 0) AA += N; AA %= N;",
    "const int AA = clampi(V, 0, N - 1);",
    "long AA = CLAMP(V, 0, N - 1);",
    "int AA = MAX(0, MIN(N - 1, abs((int)(V))));",
    "int AA = wrap(V, N);",
    "size_t AA = mirror(V, N);",
    "int AA = ((V) % N + N) % N;",
    "size_t AA = (size_t)(V + N) % N;",
    "int AA = V < 0 ? 0 : (V >= N ? N - 1 : V);",
    "last_A = clampi(V, 0, N - 1); int AA = last_A;",
)
GUARDED = (
    "if (xx >= 0 && xx < (int)w && yy >= 0 && yy < (int)h) USE",
    "if (xx >= 0 && xx < (int)w && yy >= 0 && yy < (int)h) {\nUSE\n} else {\nsum += 3;\n}",
    "if (xx < 0 || yy < 0 || xx >= (int)w || yy >= (int)h) continue;\nUSE",
    "if (xx < 0 || yy < 0 || xx >= (int)w || yy >= (int)h)\nsum -= 1;\nelse\nUSE",
    "if ((unsigned)xx < (unsigned)w && (size_t)yy < (size_t)h) { USE continue; }\nsum += 2;",
    "if (!(xx < 0) && (int)w > xx) if (yy > -1) { if (yy <= (int)h - 1) USE } else sum += 5;",
    "int inside = xx >= 0 && xx < (int)w && yy >= 0 && yy < (int)h;\nif (inside) USE",
    "sum = sum * 0.7f + (xx >= 0 && xx < (int)w && yy >= 0 && yy < (int)h ? AT(a, yy, xx) : 0.1);",
    "sum = sum * 0.7f + pixel(a, w, h, xx, yy);",
    "if (xx >= 0 && yy >= 0 && sum < 40 && xx < w && yy < h) USE",
    "if (xx < 0 || xx >= (int)w) break;\nif (yy >= 0 && yy < (int)h) USE",
)
FIXED = (
    "if (x == 0 || y == 0 || x == w - 1 || y == h - 1) sum = 9; else sum = a[y * w + x - 1];",
    "sum = (x > 0 ? b[y * w + x - 1] : 0) + (x + 1 < w ? a[y * w + x + 1] : 1);",
    "sum = a[y * w + (x + 1) % w] - a[(y + h - 1) % h * w + (x - 1 + w) % w];",
    "if (x - 1 >= 0) sum += 1; if (x - r < w) sum += 2; if (2 * x + 3 < 2 * w) sum += 4;",
    "if (x < r) continue;\nsum = (x > 1) * 2 + (3 * x > r);",
    "for (int k = MAX(0, (int)x - r); k <= MIN((int)w - 1, (int)x + r); k++) sum += a[y * w + k];",
    "if (x == y) continue;\nsum = a[y * w + x];",
    "if (y + 1 != x) sum = 1; else sum = 2;",
)


def kernel(seed, name="kernel"):
    """It stays inside arrays of w * h, for all w and h from 0, and any r."""
    pick = random.Random(seed).choice
    size = pick(SIZES)
    counter = pick((size, size, "int"))
    if pick((0, 0, 1)):
        body = pick(FIXED)
    else:
        (down, dy), (across, dx) = (pick(WINDOWS) for _ in "yx")
        across = across or "for (int once = 0; once < 1; once++)"
        values = {
            axis: f"(int){axis} + {offset.replace('A', axis)}".replace("+ -", "- ")
            for axis, offset in (("y", dy), ("x", dx))
        }
        use = pick(("sum = sum * 0.7f + a[yy * w + xx];", "sum += 0.3f * AT(b, yy, xx);"))
        if pick((0, 1)):
            parts = [
                _folded(pick(FOLDED), "y", "h", values),
                _folded(pick(FOLDED), "x", "w", values),
            ]
            inner = "\n".join([*parts, use])
        else:
            inner = f"int yy = {values['y']}, xx = {values['x']};\n"
            inner += pick(GUARDED).replace("USE", use)
        body = f"{down.replace('A', 'y')}\n{across.replace('A', 'x')} {{\n{inner}\n}}"
    own = pick((f"{counter} ", f"{counter} ", ""))
    test = pick(("x < w", "x < w", "x + 1 <= w", "x + 1 < w", "x <= (int)w - 1"))
    test = "x < w" if "(int)" in test and counter not in ("int", "long") else test
    loop = f"for ({own}x = {pick('001')}; {test}; x++) {{\nfloat sum = 0;\n{body}\n"
    loop += "b[y * w + x] += sum;\n}"
    loop = pick((loop, f"{{\n{loop}\n}}", f"if (r != 3) {loop} else b[0] += 1;"))
    return (
        f"void {name}({size} w, {size} h, int r, const float *a, float *b)\n{{\n"
        f"{counter} x = 7; int half = r, last_x = 0, last_y = 0;\n"
        f"for ({counter} y = 0; y < h; y++)\n{loop}\n"
        f"{pick(('', 'b[0] += x;', 'b[0] += last_x + last_y;'))}\n}}\n"
    )


def _folded(style, axis, extent, values):
    text = style.replace("AA", axis * 2).replace("last_A", f"last_{axis}")
    return re.sub(r"\bV\b", values[axis], re.sub(r"\bN\b", f"(int){extent}", text))
