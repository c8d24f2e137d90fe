"""Random Fortran nests, in free and fixed form, with a main program that prints their bits."""

import random

COUNTERS = "ijk"
MAIN = """
program main
  implicit none
  integer :: n, which, i
  integer, parameter :: sizes(4) = [2, 5, 19, 38]
  double precision, allocatable :: a(:), b(:), c(:), x(:), y(:)
  do which = 1, size(sizes)
    n = sizes(which)
{calls}
  end do
contains
  subroutine fill
    a = [(sin(1d0 * i), i = 1, (n + 4)**2)]
    b = cos(3 * a)
    c = a * b - 0.1d0
    x = a(:n + 4) * 0.7d0
    y = b(:n + 4) * 0.3d0
  end subroutine
  subroutine show(name)
    character(*) :: name
    integer(8) :: bits(size(a) * 3 + size(x) * 2), total
    bits = transfer([a, b, c, x, y], bits)
    total = 0
    do i = 1, size(bits)
      total = ieor(ishftc(total, 7), bits(i))
    end do
    print *, name, n, total
  end subroutine
end program
"""


def main(names):
    calls = (f"call fill; call {name}(n, a, b, c, x, y); call show('{name}')" for name in names)
    return MAIN.format(calls="\n".join(calls))


def program(seed, count, fixed):
    """`kernel` calls `nest0`, `nest1` and so on."""
    dice = random.Random(seed)
    calls = [("", f"call nest{n}(n, a, b, c, x, y)") for n in range(count)]
    units = [("kernel", calls), *((f"nest{n}", _Nest(dice).rows()) for n in range(count))]
    rows = [row for name, body in units for row in _subroutine(name, body)]
    return "".join(_fixed(*row) if fixed else f"{row[0]:3}{row[1]}\n" for row in rows)


def _subroutine(name, body):
    heading = [
        f"subroutine {name}(n, a, b, c, x, y)",
        "implicit none",
        "integer n, i, j, k, m",
        "double precision a(-1:n+2, -1:n+2), b(-1:n+2, -1:n+2), c(-1:n+2, -1:n+2)",
        "double precision x(-1:n+2), y(n+4), s, t",
    ]
    return [*(("", line) for line in heading), *body, ("", "end")]


def _fixed(label, code):
    if code.lstrip().startswith("!"):
        return f"C{code.replace('!', ' ')}\n"
    first, *others = (code.upper()[n : n + 66] for n in range(0, len(code), 66))
    return f"{label:>5} {first}\n" + "".join(f"     +{more}\n" for more in others)


class _Nest:
    def __init__(self, dice):
        self.dice, self.label = dice, 0

    def rows(self):
        dice = self.dice
        body = [row for _ in range(dice.choice((1, 1, 2))) for row in self.loop("", "")]
        if dice.random() < 0.2:
            return [("", "t = 0.5d0"), ("", "do m = 1, 5"), *_deeper(body), ("", "end do")]
        return [("", "t = 0.5d0"), *body, *[("", "y(1) = t")] * (dice.random() < 0.3)]

    def loop(self, around, scalars):
        dice = self.dice
        name = dice.choice([c for c in COUNTERS if c not in around])
        ranges = ["1, n"] * 6 + ["2, n - 1", "n, 1, -1", "1, n, 2"]
        ranges += [f"1, {c}" for c in around] + [f"{c} + 1, n" for c in around]
        heading, inside = f"{name} = {dice.choice(ranges)}", around + name
        if len(inside) == 3 or (around and dice.random() < 0.55):
            body = [r for _ in range(dice.choice((1, 1, 2))) for r in self.step(inside, scalars)]
            if dice.random() < 0.1:
                body.insert(0, ("", f"if ({self.element(inside)}.lt.0.d0) cycle"))
        elif not scalars and dice.random() < 0.35:
            store = ("", f"{self.element(inside)} = s * 0.5d0")
            body = [("", "s = 0"), *self.loop(inside, "s"), store]
        else:
            before, after = (self.step(inside, scalars) * (dice.random() < 0.2) for _ in "ba")
            body = [*before, *self.loop(inside, scalars), *after]
        body = _deeper([("", f"! over {name}"), *body])
        if dice.random() < 0.6:
            return [("", f"do {heading}"), *body, ("", dice.choice(("end do", "enddo")))]
        self.label += 10
        return [("", f"do {self.label} {heading}"), *body, (str(self.label), "continue")]

    def step(self, counters, scalars):
        dice, target = self.dice, self.element(counters)
        one, other = self.element(counters), self.element(counters)
        if scalars and dice.random() < 0.7:
            return [("", f"s = s + {one} * {other}")]
        lines = dice.choice(
            [
                *[[f"{target} = {target} + 1.d-2 * {one} * {other}"]] * 5,
                [f"{target} = 0.5d0 * ({one} + {other}) ! mean"],
                [f"{target} = ({one} + {counters[0]} + 0.1d0) / n"],
                [f"t = {one}*0.3d0", f"{target} = t - {other} * 0.25d0"],
                [f"if ({one}>0.and.{counters[0]}.ne.3) {target} = max({target}, {other})"],
                [f"if ({one} > 0) then", f"  {target} = {other}", "else", "  t = 1", "end if"],
                [f"{target} = {target} * 0.5d0 + 1d-2 * sum(a(1:3, {counters[-1]}))"],
                [f"{target} = 1d-2 * dot_product(a({counters[0]}, 1:n), b(0:n-1, {counters[-1]}))"],
                [f"c({counters[0]}, :) = c({counters[0]}, :) * 0.5d0 + y * x({counters[-1]})"],
                [f"x(2:n) = x(1:n-1) * 0.5d0 + 1d-2 * sum(abs(b({counters[-1]}, :)))"],
                [f"c(1:2, {counters[-1]}) = {one} * 0.5d0"],
            ]
        )
        return [("", line) for line in lines]

    def element(self, counters):
        dice = self.dice
        indices = dice.sample(counters, 2) if len(counters) > 1 else [counters, "1"]
        first, second = (i + dice.choice([""] * 8 + ["-1", " + 1"]) for i in indices)
        if dice.random() < 0.25:
            return dice.choice((f"x({first})", f"y({first} + 1)"))
        return f"{dice.choice('aabbcC')}({first},{dice.choice(('', ' '))}{second})"


def _deeper(rows):
    return [(label, f"  {code}") for label, code in rows]
