"""Reading and writing the elements of containers."""

from archscan.measure.gates.symbolic import values as v
from archscan.measure.gates.symbolic.attributes import declared
from archscan.measure.gates.symbolic.comparisons import Comparisons
from archscan.measure.gates.symbolic.values import ITEMS, MISSING, REST, Either, Unknown, Value
from archscan.measure.gates.vocabulary import last_name

_VAGUE = (Unknown, Either, v.Refusal, slice)
MOST_ITEMS = 500


class Subscripts(Comparisons):
    def key_of(self, value: Value) -> Value:
        """`REST` for a key that is not known."""
        value = self.plain(self.narrowed(value))
        if type(value) is tuple:
            self.spend(len(value))
            parts = tuple(map(self.key_of, value))
            return REST if any(part is REST for part in parts) else parts
        return REST if type(value) in _VAGUE or (type(value) is v.Library and value.tag) else value

    def element(self, base: Value, key: Value, default: Value = MISSING) -> Value:
        """`base[key]`, or `base.get(key, default)`."""
        kind = type(base)
        if kind is Either:
            present = [option for option in base.options if option.value is not None]
            return self.each(Either(present) if present else None, self.element, key, default)
        if type(key) is Either:
            return self.each(key, lambda one: self.element(base, one, default))
        if kind is v.Dict:
            return self._entry(base, key, default)
        if kind is v.List:
            return self._item_of_list(base, key)
        if kind in (tuple, str, range):
            return self._item(base, key, is_open=False)
        if kind is v.Library and last_name(base.name).islower() and "." in base.name:
            base, kind = self.part_of(base, ITEMS), Unknown
        if kind is Unknown:
            known = self.key_of(key)
            if (base, known) in self.set_outside.slots:
                return self.set_outside.slots[base, known]
            is_undeclared = default is not MISSING and type(known) is str and known not in (declared(base) or (known,))
            if is_undeclared or self._keeps_default(base, default):
                return default
            return v.blend([base]) if known is REST else self.part_of(base, known, f"?{base.name[-60:]}[]")
        if kind is v.Instance:
            if (method := base.kind.find("__getitem__")) is not MISSING:
                return self.call(method, [base, key], {})
            return self.element(self.as_built_in(base), key, default)
        if kind is v.Class and base.members is not None:
            return self._entry(v.Dict(self.epoch, dict(base.members)), key, default)
        if kind is v.Model and "__getitem__" in base.methods:
            return base.methods["__getitem__"](self, base, [key], {})
        if kind is v.Library and base.name.startswith("typing."):
            return key if base.name in ("typing.Union", "typing.Literal") else base
        return base if kind in (v.Class, v.Refusal, v.Library) else v.blend([base])

    def as_built_in(self, instance: v.Instance) -> Value:
        if "NamedTuple" in instance.kind.foreign:
            return tuple(instance.slots.get(name) for name in instance.kind.fields)
        return v.UNKNOWN if instance.backing is None else instance.backing

    def _entry(self, table: v.Dict, key: Value, default: Value) -> Value:
        known = self.key_of(key)
        if known is REST:
            return self._any_entry(table, key, default)
        found = table.slots.get(known, MISSING)
        if found is not MISSING:
            if type(known) is str:
                self.note_selection(known)
            return self.narrowed(found)
        if (rest := table.slots.get(REST, MISSING)) is not MISSING and not self._keeps_default(rest, default):
            found = self.part_of(rest, known) if type(rest) is Unknown else rest
            return found if default is MISSING or type(rest) is Unknown else self.any_of([found, default])
        if not table.slots and self.may_have_changed(table):
            return self.kept_state([])
        return self._absent(table, known, default)

    def _keeps_default(self, source: Value, default: Value) -> bool:
        """While the program starts, a text that it looks for in what the user stored is left as the code has it."""
        is_starting = not self.flow.stage and not self.is_open
        return is_starting and type(source) is Unknown and type(default) is str and bool(default)

    def _absent(self, table: v.Dict, key: Value, default: Value) -> Value:
        if default is not MISSING:
            return default
        if table.factory is not None:
            made = self.call(table.factory, [], {})
            self.store(table, key, made)
            return made
        return None if table.is_record else self.throw("KeyError")

    def _any_entry(self, table: v.Dict, key: Value, default: Value) -> Value:
        if type(key) is v.Refusal:
            refusing = (value for known, value in table.known().items() if self.is_refusal(key, known))
            return next(refusing) if self.contains(table, key) is True else self._absent(table, REST, default)
        possible = []
        for known, value in table.slots.items():
            truth = v.UNKNOWN if known is REST else self.truth(self.equals(key, known))
            if truth is True:
                return value
            possible += [value] if truth is not False else []
        if not possible and not (not table.slots and self.may_have_changed(table)):
            return self._absent(table, REST, default)
        excuse = v.SPARES if self.frame.routine not in self.reach.routes else v.UNSURE
        return self.any_of(possible if default is MISSING or not possible else [*possible, default], excuse)

    def _item_of_list(self, listed: v.List, key: Value) -> Value:
        is_open = REST in listed.slots or self.may_have_changed(listed)
        found = self.each(listed.slots[ITEMS], lambda items: self._item(items, key, is_open=is_open))
        if type(key) is not slice:
            return found
        sliced = v.List(self.epoch, is_open=REST in listed.slots or any(map(_is_vague, (key.start, key.stop))))
        sliced.slots[ITEMS] = found
        return sliced

    def _item(self, items: Value, key: Value, *, is_open: bool) -> Value:
        key = self.plain(key)
        if type(key) is slice:
            bounds = (key.start, key.stop, key.step)
            if not any(map(_is_vague, bounds)) and key.step != 0:
                return items[key]
            return items if type(items) is tuple else v.blend(bounds)
        if type(key) in (int, bool) and -len(items) <= key < len(items):
            return items[key]
        if type(key) is v.Refusal and items:
            return next((item for item in items if self.is_refusal(key, item)), items[-1])
        if type(key) is int and not is_open:
            self.throw("IndexError")
        return self.any_of(items[:MOST_ITEMS]) if type(items) is tuple else v.blend([key])

    def set_element(self, base: Value, key: Value, value: Value) -> None:
        """Setting `MISSING` deletes."""
        for target in v.alternatives(self.narrowed(base)):
            if type(target) is v.Instance:
                method = target.kind.find("__delitem__" if value is MISSING else "__setitem__")
                if method is not MISSING:
                    self.call(method, [target, key] + [value] * (value is not MISSING), {})
                    continue
                target = target.backing
            if type(target) is v.Dict:
                for one in v.alternatives(self.narrowed(key)):
                    self.put(target, self.key_of(one), value)
            elif type(target) is Unknown and target is not v.UNKNOWN and type(key) is str:
                self.store(self.set_outside, (target, key), value)
            elif type(target) is v.List:
                self.store(target, ITEMS, self.each(target.slots[ITEMS], _with_item, key, value))

    def put(self, table: v.Dict, key: Value, value: Value) -> None:
        if key is REST and (value is MISSING or REST in table.slots):
            value = self.any_of([held for held in (table.slots.get(REST, MISSING), value) if held is not MISSING])
        self.store(table, key, value)


def _is_vague(bound: Value) -> bool:
    return bound is not None and type(bound) is not int


def _with_item(items: tuple[Value, ...], key: Value, value: Value) -> tuple[Value, ...]:
    changed = list(items)
    if type(key) is slice:
        new = () if value is MISSING else v.alternatives(value.slots[ITEMS])[-1] if type(value) is v.List else (value,)
        changed[slice(0, 0) if _is_vague(key.start) or _is_vague(key.stop) else slice(key.start, key.stop)] = new
    elif type(key) is int and -len(items) <= key < len(items):
        changed[key % len(items) : key % len(items) + 1] = () if value is MISSING else (value,)
    elif value is not MISSING:
        changed.append(value)
    return tuple(changed)
