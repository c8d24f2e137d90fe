"""A plan as C conditions, in an order in which each is safe to work out."""

from dataclasses import dataclass, field

from cti.patching.guards import arithmetic
from cti.patching.guards.extents import Array, Extent
from cti.patching.guards.places import Place, Touch
from cti.patching.guards.plans import Plan
from cti.patching.guards.spelling import Spelling
from cti.patching.guards.symbols import INTRICATE, Scan, UnknownError
from cti.source.polynomial import Polynomial

SCANNER = "cti_scan_{}"
UNSAFE = "a test would have to read `{}` where the loops themselves may not"


@dataclass
class Test:
    conditions: list[str] = field(default_factory=list)
    scans: list[Scan] = field(default_factory=list)
    listed: list[tuple[Extent, bool]] = field(default_factory=list)
    """What must lie apart, and whether it is written, if there are too many parts to pair."""


class Clauses:
    def __init__(self, plan: Plan, spelling: Spelling) -> None:
        self._plan, self._symbols, self._spelling = plan, plan.symbols, spelling
        self._facts: list[Polynomial] = []
        self._items: list[Polynomial | str] = []
        self._ready: set[object] = set()
        self._test = Test()

    def test(self) -> Test:
        plan, spell = self._plan, self._spelling
        for fact in self._symbols.required:
            self._require(fact)
        for size in plan.modest:
            self._prepare(size)
            self._items.append(f"CTI_MODEST({spell.value(size)})")
        for array, extent in plan.extents.items():
            self._prepare_array(array, extent)
        for fact in self._symbols.required:  # Preparing may have added some.
            self._require(fact)
        listed = {a: None for pair in plan.pairs if any(a.is_table for a in pair) for a in pair}
        self._test.listed = [(plan.extents[array], array.is_written) for array in listed]
        for pair in (pair for pair in plan.pairs if not all(array in listed for array in pair)):
            if pair in plan.owners:
                ends = [owner for owner in plan.owners[pair] for _ in range(2)]
            else:
                ends = [end for a in pair for end in (plan.extents[a].first, plan.extents[a].last)]
            self._items.append(f"CTI_APART({', '.join(map(spell.place, ends))})")
        self._test.conditions = list(dict.fromkeys(self._conditions()))
        return self._test

    def _conditions(self) -> list[str]:
        """Those on plain variables come first, less any that the others imply."""
        plain = [fact for fact in self._facts if self._is_plain(fact)]
        for fact in plain[::-1]:
            if self._symbols.proves(fact, (other for other in plain if other != fact)):
                plain.remove(fact)
        others = (i for i in self._items if isinstance(i, str) or not self._is_plain(i))
        spell = self._spelling.not_negative
        return [item if isinstance(item, str) else spell(item) for item in (*plain, *others)]

    def _is_plain(self, value: Polynomial) -> bool:
        atoms = (self._symbols.atoms[name] for name in value.atoms)
        return all(a.value is not None or (a.place and not a.place.steps) for a in atoms)

    def _require(self, fact: Polynomial) -> None:
        if any(self._symbols.atoms[name].form in ("", "{row}") for name in fact.atoms):
            raise UnknownError(INTRICATE)
        if self._symbols.proves(fact, self._facts):
            return
        self._prepare(fact)
        if not self._symbols.can_hold((*self._facts, fact)):
            raise UnknownError("no test that CTI can write would ever hold")
        if self._symbols.proves(fact, self._facts):
            return
        if weaker := next((old for old in self._facts if old.varying == fact.varying), None):
            self._facts[self._facts.index(weaker)] = self._items[self._items.index(weaker)] = fact
        else:
            self._facts.append(fact)
            self._items.append(fact)

    def _prepare(self, *values: Polynomial) -> None:
        """Adds what must hold before they can be worked out."""
        for name in sorted({name for value in values for name in value.atoms}):
            if name in self._ready:
                continue
            self._ready.add(name)
            atom = self._symbols.atoms[name]
            self._prepare(*atom.parts)
            for need in atom.needs:
                self._require(need)
            if atom.scan and atom.scan not in self._test.scans:
                self._prepare_scan(atom.scan)
            if atom.place:
                self._prepare_read(atom.place)
                is_wide = arithmetic.bits(atom.type) > 16
                if arithmetic.is_unsigned(atom.type) and is_wide and not self._has_row(atom.place):
                    self._require(Polynomial.of(name))

    def _prepare_array(self, array: Array, extent: Extent) -> None:
        self._prepare(*(end for row in extent.rows for end in row[1:]))
        for end in (extent.first, extent.last):
            self._prepare_way(end)
        if array.is_table:
            self._require_rows(array, extent)

    def _prepare_way(self, place: Place) -> None:
        self._prepare(*place.indices)
        if place.pointer:
            self._prepare_read(place.pointer)

    def _prepare_read(self, place: Place) -> None:
        """A test reads only what the loops are sure to, or a field behind a pointer that is set."""
        if place in self._ready:
            return
        self._ready.add(place)
        self._prepare_way(place)
        if place.pointer is None and not place.indices:
            return
        same = [touch for touch in self._plan.touches if touch.place == place]
        alike = same or [t for t in self._plan.touches if t.place.shape == place.shape]
        is_field = not any(place.element.indices[-1:]) and place.element != place
        if any(touch.is_certain for touch in alike):
            self._require_any([touch for touch in alike if touch.is_certain], unless_field=is_field)
        elif not is_field:
            raise UnknownError(UNSAFE.format(self._spelling.title(place)))
        else:
            self._require_set(place)

    def _require_any(self, touches: list[Touch], *, unless_field: bool = False) -> None:
        """That one of them happens."""
        grounds = (self._plan.bounds.ground(facts) for facts in {t.facts: None for t in touches})
        facts = min(grounds, key=lambda own: sum(len(fact.atoms) for fact in own))
        if unless_field and any(len(fact.atoms) > 1 for fact in facts):
            self._require_set(touches[0].place)
            return
        for fact in facts:
            self._require(fact)

    def _require_set(self, field: Place) -> None:
        if field.pointer and self._has_row(field):
            raise UnknownError(UNSAFE.format(self._spelling.title(field)))
        if field.pointer:
            self._items.append(f"{self._spelling.place(field.pointer)} != 0")

    def _require_rows(self, array: Array, extent: Extent) -> None:
        """That the loops are sure to read the table's entries, from the first to the last."""
        pointer = array.place.pointer
        assert pointer
        reads = [t for t in self._plan.touches if t.place.shape == pointer.shape and t.is_certain]
        ends = {row: (first, last) for row, first, last in extent.rows}
        for level, row in enumerate(extent.first.indices[: len(pointer.indices)]):
            indices = [(touch.place.indices[level], touch.facts) for touch in reads]
            for sign, end in zip((-1, 1), ends.get(row, ()), strict=False):
                if not self._has_atom(end, "{row}"):
                    self._require((self._plan.bounds.hull(indices, sign) - end) * sign)

    def _prepare_scan(self, scan: Scan) -> None:
        if self._has_row(scan.first) or self._has_row(scan.last):
            raise UnknownError("an index is read from the rows of a table")
        self._test.scans.append(scan)
        for end in (scan.first, scan.last):
            self._prepare_read(end)
        spell = self._spelling
        first, last, each = map(spell.place, (scan.first, scan.last, scan.first.element))
        given = f"&{spell.range_of(scan)}, &{first}, &{last}, sizeof {each}"
        self._items.append(f"{SCANNER.format(scan.type.name)}({given})")

    def _has_row(self, place: Place) -> bool:
        return any(self._has_atom(index, "{row}") for index in place.indices)

    def _has_atom(self, value: Polynomial, form: str) -> bool:
        for atom in (self._symbols.atoms[name] for name in value.atoms):
            inside = (*atom.parts, *(atom.place.indices if atom.place else ()))
            if atom.form == form or any(self._has_atom(part, form) for part in inside):
                return True
        return False
