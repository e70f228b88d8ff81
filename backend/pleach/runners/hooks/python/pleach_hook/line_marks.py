"""Compiles a file with a mark before each statement, which records that the statement has begun.

A mark reads `if M.l7: M.ran[7] = M.l7 = False`, where `M` is a constant of the code. So it calls
nothing, needs no name in any scope, and after the first time costs three instructions.
"""

import _ast
import sys

_PLACEHOLDER = "\0pleach marks"
_Code = type((lambda: None).__code__)
_Module = type(_ast)
_LOAD, _STORE = _ast.Load(), _ast.Store()


class _Source(tuple):
    """The text and the path from which marked code was compiled."""


def compile_marked(source, path, ran):
    """Running it clears `ran[line]` for each statement."""
    tree, lines = _parse(source, path)
    marks = _Module("marks")  # Of all objects, a module has the quickest attributes.
    marks.ran, marks.source = ran, _Source((source, path))
    for block, statements in [*_blocks_to_mark(tree.body, lines)]:
        block[:] = [
            node
            for each in block
            for node in ((_mark(each), each) if each in statements else (each,))
        ]
        vars(marks).update((f"l{each.lineno}", True) for each in statements)
    return _bound(compile(tree, path, "exec", dont_inherit=True), marks)


def lines_of_code(source, path):
    tree, lines = _parse(source, path)
    return sorted({each.lineno for _, some in _blocks_to_mark(tree.body, lines) for each in some})


def source_of(code):
    """The text and the path, or None if it has no marks."""
    found = (getattr(each, "source", None) for each in code.co_consts if type(each) is _Module)
    return next((each for each in found if type(each) is _Source), None)


def counterpart(code, plain):
    """In the plain code of a whole file, the function that the marked `code` is."""
    for each in plain.co_consts:
        if type(each) is _Code:
            if (each.co_name, each.co_firstlineno) == (code.co_name, code.co_firstlineno):
                return each
            if found := counterpart(code, each):
                return found
    return None


def _parse(source, path):
    return compile(source, path, "exec", _ast.PyCF_ONLY_AST, True), source.splitlines()


def _blocks_to_mark(block, lines):
    """It and each block inside it, with those of their statements that a test ought to run."""
    statements = set()
    for node in block:
        start, inner = _first_line(node), _blocks_of(node)
        if not inner and not (
            _does_nothing(node) or _is_excused(lines, start, node.end_lineno + 1)
        ):
            statements.add(node)
        for each in inner:
            is_first = each is inner[0]
            is_excused = _is_excused(lines, start, _first_line(each[0]))
            if not (is_excused or (is_first and _is_not_for_tests(node))):
                if is_first:
                    statements.add(node)
                yield from _blocks_to_mark(each, lines)
            start = each[-1].end_lineno + 1
    yield block, statements


def _blocks_of(node):
    clauses = [*getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    last = [getattr(node, name, None) for name in ("orelse", "finalbody")]
    return [*filter(None, [getattr(node, "body", None), *(each.body for each in clauses), *last])]


def _first_line(node):
    return (getattr(node, "decorator_list", None) or [node])[0].lineno


def _is_excused(lines, start, end):
    text = b"\n".join(lines[start - 1 : end - 1])
    return b"#" in text and b"#pragmanocover" in text.lower().translate(None, b" \t:")


def _does_nothing(node):
    """Among these are docstrings and `__future__` imports, which nothing may come before."""
    if isinstance(node, _ast.Expr):
        return isinstance(node.value, _ast.Constant)
    if isinstance(node, _ast.ImportFrom):
        return node.module == "__future__"
    return isinstance(node, (_ast.Global, _ast.Nonlocal))


def _is_not_for_tests(node):
    test = node.test if isinstance(node, _ast.If) else None
    if isinstance(test, _ast.Compare) and isinstance(test.ops[0], _ast.Eq):
        sides = test.left, test.comparators[0]
        words = [getattr(each, "id", None) or getattr(each, "value", None) for each in sides]
        return "__name__" in words and "__main__" in words
    return "TYPE_CHECKING" in (getattr(test, "id", None), getattr(test, "attr", None))


def _mark(node):
    # On the line where the statement starts, so that a tracer sees the same lines as without it.
    line, name = _first_line(node), f"l{node.lineno}"
    at = {"lineno": line, "end_lineno": line, "col_offset": 0, "end_col_offset": 0}
    marks, index = _ast.Constant(_PLACEHOLDER, **at), _ast.Constant(node.lineno, **at)
    if hasattr(_ast, "Index"):  # Python 3.8
        index = _ast.Index(index)
    ran = _ast.Subscript(_ast.Attribute(marks, "ran", _LOAD, **at), index, _STORE, **at)
    targets = [ran, _ast.Attribute(marks, name, _STORE, **at)]
    record = _ast.Assign(targets, _ast.Constant(False, **at), **at)
    if "coverage" in sys.modules:  # It may take the jump for a branch of the project's.
        return record
    return _ast.If(_ast.Attribute(marks, name, _LOAD, **at), [record], [], **at)


def _bound(code, marks):
    def bind(value):
        if type(value) is _Code:
            return _bound(value, marks)
        return marks if type(value) is str and value == _PLACEHOLDER else value

    return code.replace(co_consts=tuple(map(bind, code.co_consts)))
