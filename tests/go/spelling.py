"""Spells a body on one line, so that a table can state what source is lowered to."""

import re

from archscan.extract.file_facts import outline_file
from archscan.extract.languages import language_of
from archscan.model import body as b
from archscan.model.settings import Settings


def inspected(path, source):
    return outline_file(path, source.encode(), language_of(path), Settings())


def block(statements):
    return "; ".join(map(spelled, statements))


def listed(nodes):
    return ", ".join(map(spelled, nodes))


def spelled(node):
    return "" if node is None else _SPELLINGS[type(node)](node)


_SPELLINGS = {
    b.Name: lambda n: re.sub(r"@.*", "@", n.name),
    b.Const: lambda n: repr(n.value),
    b.Attribute: lambda n: f"{spelled(n.base)}.{n.name}",
    b.Index: lambda n: f"{spelled(n.base)}[{spelled(n.index)}]",
    b.Slice: lambda n: f"{spelled(n.base)}[{spelled(n.start)}:{spelled(n.stop)}]",
    b.Spread: lambda n: "*" + spelled(n.value),
    b.Pair: lambda n: f"{spelled(n.key)}: {spelled(n.value)}",
    b.Call: lambda n: f"{spelled(n.callee)}({listed(n.arguments + n.keywords)})",
    b.Operation: lambda n: f"{n.operator}({listed(n.operands)})",
    b.Choice: lambda n: f"choice({listed([n.test, n.then, n.otherwise])})",
    b.Items: lambda n: f"[{listed(n.items)}]",
    b.Table: lambda n: f"{{{listed(n.pairs)}}}",
    b.Await: lambda n: "await " + spelled(n.value),
    b.Lambda: lambda n: f"|{', '.join(p.name for p in n.parameters)}| {{{block(n.statements)}}}",
    b.FunctionValue: lambda n: f"function {n.index}",
    b.Opaque: lambda n: "?",
    b.Assign: lambda n: f"{listed(n.targets)} = {spelled(n.value)}",
    b.Branch: lambda n: f"if {spelled(n.test)} {{{block(n.statements)}}}",
    b.If: lambda n: " el".join(map(spelled, n.branches)) + (f" else {{{block(n.otherwise)}}}" if n.otherwise else ""),
    b.Loop: lambda n: f"loop({listed(filter(None, [n.target, n.source, n.test]))}) {{{block(n.statements)}}}",
    b.Return: lambda n: f"return {spelled(n.value)}".strip(),
    b.Raise: lambda n: "raise " + spelled(n.value),
    b.Jump: lambda n: n.kind,
    b.Catch: lambda n: f"catch({', '.join(n.caught)}) {n.name} {{{block(n.statements)}}}",
}
