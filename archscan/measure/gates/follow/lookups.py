"""Comparisons and lookups, which is where the chosen tool's name picks its code."""

from collections.abc import Callable

from archscan.link.entities import Routine
from archscan.measure.gates.follow import values as v
from archscan.measure.gates.follow.effects import COMMON_PATH, Effects
from archscan.measure.gates.follow.flow import Stopped, Thrown
from archscan.measure.gates.vocabulary import says, words_of

PREFIXED = "?*"  # Begins the name of a text of which only the start, which follows, is known.
_DEFINITE = (v.Object, v.Function, v.Class, v.Items, v.Table, v.Chosen, v.Handler, v.Partial, v.Pending, v.Module)


class Lookups(Effects):
    def concrete(self, value: v.Value) -> v.Value:
        """The chosen name as text, where a tool is being followed."""
        self.telling += isinstance(value, v.Chosen | v.Handler)
        if isinstance(value, v.Chosen) and value.is_name and self.run.tool:
            return v.Const(value.prefix + self.run.tool.name, own=True)
        return value

    def each(self, value: v.Value, compute: Callable[[v.Value], v.Value]) -> v.Value:
        if not isinstance(value, v.Either):
            return compute(value)
        return v.either((o._replace(value=compute(o.value)) for o in value.options), policy=value.policy)

    def equals(self, left: v.Value, right: v.Value) -> v.Value:
        if isinstance(left, v.Either) or isinstance(right, v.Either):
            return self.each(left, lambda one: self.each(right, lambda other: self.equals(one, other)))
        for one, other in ((left, right), (right, left)):
            if isinstance(one, v.Answer):
                return self._answer_is(one, [other])
            if (
                (isinstance(one, _DEFINITE) or getattr(one, "is_true", False))
                and isinstance(other, v.Const)
                and other.value is None
            ):
                return v.FALSE
            is_root = isinstance(other, v.Unknown) and not other.origin
            if isinstance(one, v.Unknown) and (one.name == COMMON_PATH or (one.resolver and is_root)):
                return self.containment(one)
            if isinstance(one, v.Chosen) and one.is_name and (name := v.text_of(other)):
                self.run.found.append((name, None, self.here("compares the tool's name")))
        left, right = self.concrete(left), self.concrete(right)
        if isinstance(left, v.Const) and isinstance(right, v.Const):
            if {left.value, right.value} == {None, 0} and self.frame.routine.path.endswith(".go"):
                return v.Const(value=True, own=left.own or right.own)  # A field that is not set is zero.
            is_same_kind = isinstance(left.value, v.Member) == isinstance(right.value, v.Member)
            return v.Const(is_same_kind and left.value == right.value, left.own or right.own)
        return v.blend([left, right])

    def _answer_is(self, answer: v.Answer, choices: list[v.Value]) -> v.Value:
        if all(isinstance(choice, v.Const) and choice.value is None for choice in choices):
            # Nothing may mean no objection or no reply, so either way the user had their say.
            heard = v.Passed(answer.site)
            return v.Either((v.Option(v.TRUE, heard), v.Option(v.FALSE)))
        spelled = [str(c.value) if isinstance(c, v.Const) else getattr(c, "name", "") for c in choices]
        refuses = all(not words_of(text) & {"y", "yes"} and (not text or says(text, "refusing")) for text in spelled)
        return v.verdict(answer, agrees_if=not refuses)

    def contains(self, container: v.Value, item: v.Value) -> v.Value:
        if isinstance(item, v.Either) or isinstance(container, v.Either):
            return self.each(item, lambda one: self.each(container, lambda other: self.contains(other, one)))
        if isinstance(container, v.Const) and isinstance(container.value, frozenset) and isinstance(item, v.Const):
            return v.Const(isinstance(item.value, frozenset) and item.value <= container.value, container.own)
        if isinstance(item, v.Const) and isinstance(text := self.concrete(container), v.Const) and v.text_of(text):
            return v.Const(str(item.value) in str(text.value), text.own)
        if isinstance(container, v.Unknown) and container.origin and container.name.endswith(".parents"):
            return self.containment(container)
        listed = (
            v.Items(tuple(map(v.Const, container.entries)), container.complete)
            if isinstance(container, v.Table)
            else container
        )
        if isinstance(item, v.Answer):
            return self._answer_is(item, v.leaves([listed]))
        if isinstance(container, v.Answer):
            return self._answer_is(container, [item])
        if isinstance(item, v.Chosen) and isinstance(container, v.Items):
            site = self.here("compares the tool's name")
            self.run.found += ((name, None, site) for member in container.items if (name := v.text_of(member)))
        wanted = self.concrete(item)
        if isinstance(listed, v.Items) and isinstance(wanted, v.Const):
            known = [member.value for member in listed.items if isinstance(member, v.Const)]
            may_grow = isinstance(container, v.Table) and self.run.lenient
            if wanted.value in known or (listed.complete and not may_grow and len(known) == len(listed.items)):
                return v.Const(wanted.value in known, wanted.own)
        return v.blend([container, item])

    def element(self, base: v.Value, key: v.Value, spelled: str, default: v.Value | None = None) -> v.Value:
        """`base[key]`, or `base.get(key, default)`. `spelled` is how the code names the container."""
        if isinstance(base, v.Either):
            usable = v.either((o for o in base.options if o.value is not v.NONE), policy=base.policy)
            return self.each(usable, lambda one: self.element(one, key, spelled, default or v.UNKNOWN))
        if isinstance(base, v.Handler | v.Chosen):
            return self._tool_element(base, key, default)
        if isinstance(key, v.Either) and any(isinstance(option.value, v.Chosen) for option in key.options):
            key = v.CHOSEN
        if isinstance(key, v.Chosen) and key.is_name:
            return self._look_up_tool(base, key, spelled, default)
        if isinstance(base, v.Table):
            if not isinstance(key, v.Const):
                if self.in_tool and v.from_model([key]):
                    self.run.picked.update(routine for held in base.entries.values() for routine in v.code_of(held))
                return v.either(
                    map(v.Option, [*base.entries.values(), *filter(None, [default])]),
                    policy=says(spelled, "setting") or self.reach.is_policy(self.frame.routine),
                )
            found = base.entries.get(key.value, default if base.complete else None)
            return v.Const(found.value, key.own) if isinstance(found, v.Const) else found or v.UNKNOWN
        if isinstance(base, v.Items):
            if (
                base.complete
                and isinstance(key, v.Const)
                and isinstance(key.value, int)
                and -len(base.items) <= key.value < len(base.items)
            ):
                return base.items[key.value]
            return v.any_of(base.items)
        if isinstance(base, v.Unknown) and (name := v.text_of(key)):
            return self.part_of(base, name, f"?{base.name[-60:]}.{name}")
        return v.blend([base])

    def _tool_element(self, base: v.Handler | v.Chosen, key: v.Value, default: v.Value | None) -> v.Value:
        self.telling += 1
        held = base.value if isinstance(base, v.Handler) else self.run.tool and self.run.tool.value
        if isinstance(held, v.Table | v.Items):
            found = self.element(held, key, "", default)
            return v.Const(found.value, own=True) if isinstance(found, v.Const) else v.Handler(found)
        return v.Handler(v.UNKNOWN) if self.run.tool is None else v.ENTRY

    def _look_up_tool(self, base: v.Value, key: v.Chosen, spelled: str, default: v.Value | None) -> v.Value:
        tool = self.run.tool
        self.telling += 1
        if not isinstance(base, v.Table):
            if (
                says(spelled, "permission")
                or says(spelled, "setting")
                or (self.reach.is_policy(self.frame.routine) and not says(spelled, "tool"))
            ):
                return v.Unknown(policy=True)
            if says(spelled, "not_a_tool") and not says(spelled, "tool"):
                return v.UNKNOWN
            if says(spelled, "aliasing"):
                return key
            self.run.containers.add(spelled)
            return v.ENTRY
        if isinstance(default, v.Chosen) and default.is_name and all(map(v.text_of, base.entries.values())):
            return default  # A table of other spellings.
        if tool is None:
            site = self.here("looks the tool up")
            self.run.found += ((name, value, site) for name, value in base.entries.items() if isinstance(name, str))
            self.run.containers.add(spelled)
            return (
                v.Handler(v.Unknown("?.[]"))
                if all(isinstance(value, v.Const) for value in base.entries.values())
                else v.ENTRY
            )
        found = base.entries.get(key.prefix + tool.name)
        if found is None and (self.run.lenient or not base.complete) and not isinstance(default, v.Chosen):
            holds_code = not base.entries or not all(isinstance(value, v.Const) for value in base.entries.values())
            found = v.ENTRY if holds_code else None
        found = found or default
        if found is None:
            self.thrown.append(Thrown(self.point(), ("KeyError",)))
            raise Stopped
        if isinstance(found, v.Const):
            return v.Const(found.value, own=True)
        return found if isinstance(found, v.Chosen) else v.Handler(found)

    def attribute_by_name(self, base: v.Value, name: v.Value, default: v.Value | None) -> v.Value:
        """`getattr`."""
        if text := v.text_of(name):
            found = self.member(base, text)
            holder = (
                self.run.tool.value if self.run.tool and isinstance(base, v.Chosen) else getattr(base, "value", base)
            )
            is_absent = isinstance(found, v.Unknown) and self._surely_lacks(holder, text)
            if getattr(name, "own", False) and isinstance(found, v.Function):
                return v.Handler(found)
            return v.Const(default.value, own=True) if is_absent and isinstance(default, v.Const) else found
        if isinstance(name, v.Handler) and self.run.tool is None:
            self.run.names_methods = True
            return v.ENTRY
        if isinstance(name, v.Unknown) and name.origin and name.name.startswith(PREFIXED):
            return self._picked_by_model(base, name.name.removeprefix(PREFIXED))
        if not isinstance(name, v.Chosen):
            return v.blend([base])
        offered = self.functions_of(base)
        self.telling += 1
        if self.run.tool is None:
            site = self.here("finds the tool's method by name")
            self.run.guessed.update(() if name.prefix else offered)
            self.run.found += (
                (key.removeprefix(name.prefix), self.member(base, key), site)
                for key in offered
                if key.startswith(name.prefix) and (name.prefix or not key.startswith("_"))
            )
        elif offered:
            wanted = name.prefix + self.run.tool.name
            return v.Handler(self.member(base, wanted)) if wanted in offered else default or v.NONE
        return v.ENTRY

    def _picked_by_model(self, base: v.Value, prefix: str) -> v.Value:
        methods = [self.member(base, name) for name in self.functions_of(base) if name.startswith(prefix)]
        others = [m for m in methods if isinstance(m, v.Function) and m.routine is not self.frame.routine]
        acting = [method for method in others if method.routine in self.reach.routes]
        self.run.picked.update(method.routine for method in acting)
        return v.any_of(acting or others)

    def _surely_lacks(self, holder: v.Value | None, name: str) -> bool:
        if isinstance(holder, v.Object):
            return holder.built and not any(name in self.analysis.inference.fields(k) for k in holder.type.lineage())
        if isinstance(holder, v.Module):
            return self.analysis.symbols.member(holder.namespace, name) is None
        return isinstance(holder, v.Function)

    def functions_of(self, base: v.Value) -> list[str]:
        if isinstance(base, v.Object | v.Class):
            return list(dict.fromkeys(name for kind in base.type.lineage() for name in kind.methods))
        files = base.namespace.files if isinstance(base, v.Module) else ()
        tops = [top for path in files for top in self.analysis.symbols.routines.get(path, [])[:1]]
        functions = [name for top in tops for name, found in top.defines.items() if isinstance(found, Routine)]
        # A CommonJS module may export its tools as objects.
        objects = (r.outline.owner for top in tops for r in self.analysis.symbols.routines[top.path] if not r.owner)
        return functions + [name for name in dict.fromkeys(objects) if name.isidentifier()]
