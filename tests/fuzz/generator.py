"""Random well-typed statements, functions and whole programs."""

from functools import partial
from random import Random

from . import arithmetic, expressions, library, resources
from .arithmetic import BITS, TrapError
from .expressions import Expressions, Variable, slots, strict
from .families import family
from .model import JumpError, Machine, Node, Program, block, within
from .resources import Resources
from .types import fields, head, is_key, shown, stays_usable, written

CONSTRUCTS = [
    *expressions.CONSTRUCTS,
    *resources.CONSTRUCTS,
    *[f"edges_of_{ty}" for ty in BITS],
    *[form.name for form in library.FORMS],
    *"""let move assign compound_assign push pop remove reverse sort insert map_remove log if
    for_range for_each for_entries while loop break continue return borrow_mut borrow_shared call
    change_between_operands closure_kept last_mention field_write""".split(),
]
_LOOPS = ("for_range", "for_each", "for_entries", "while", "loop")
_OPERATORS = (*"+-*/%&|^*/%", "<<", ">>")
_FREE_STATEMENTS = 3
_FORMS_EACH = 3
_TRIES_FOR_NOVELTY = 2
_MAX_ATTEMPTS = 4000
_MAX_GROWTH = 5000  # characters of state, since a value can double in each turn of a loop


def generate(family_number, seed, seen, trap=None):
    """A program that ends well, or with the trap that is asked for.

    `seen` has the constructs that earlier programs reached. This one prefers others, and adds them.
    """
    random = Random(f"{family_number} {seed}")
    return _Generator(family(family_number), random, seed, seen).program(trap)


class _Generator(Expressions, Resources):
    def __init__(self, family, random, seed, seen):
        super().__init__(family, random)
        self.seen = seen
        self.seed, self.name, self.functions, self.holders = seed, f"program_{seed}", [], []
        self.own = []  # declared in the innermost block, so a move out of one happens once
        self.in_loop = False

    def program(self, trap):
        arguments = [
            (self.fresh("a"), ty, self.construct(ty, 0).meaning(None)) for ty in self.integers[:2]
        ]
        self.scope = [Variable(name, ty) for name, ty, _ in arguments]
        self.machine = Machine({name: value for name, _, value in arguments})
        opening = [self.random.choice(self.family.collections), *self.random.sample(self.types, 2)]
        # Successive programs take the family's forms in turn, so that none is left to chance.
        forms = self.family.forms * (self.seed + 1) * _FORMS_EACH
        later = [
            partial(self._form, form) for form in forms[self.seed * _FORMS_EACH :][:_FORMS_EACH]
        ]
        later += [partial(self._statement, 2)] * _FREE_STATEMENTS
        later += [self._any_resource] * 5 if self.seed % 2 else [self._any_call, self._last_mention]
        later += [self._field_write] * (self.seed % 4 == 3)
        later += [partial(self._at_the_edges, 2 * self.seed + n) for n in range(2)]
        self.random.shuffle(later)
        makers = [*[partial(self._let, ty) for ty in opening], *later]
        statements = [*map(self._tried, makers), self._log_all(list(self.scope))]
        if trap:
            statements.append(self._tried(partial(self._statement, 2), trap))
        return Program(self.name, arguments, self.functions, block(statements))

    def _tried(self, make, trap=None):
        """A statement of `make`'s that ends as asked when it runs after those before it."""
        for attempt in range(_MAX_ATTEMPTS):
            # The only variable of a type may be an empty vector, whose every element traps.
            self.reuse = 0.8 if trap or attempt < 20 else 0.2
            before = [list(each) for each in (self.scope, self.own, self.holders, self.functions)]
            statement, trial, ending = make(), self.machine.fork(), None
            try:
                trial(statement)
            except TrapError as error:
                ending = error.code
            growth = len(repr(trial.variables)) - len(repr(self.machine.variables))
            is_dull = attempt < _TRIES_FOR_NOVELTY and self.seen.issuperset(trial.reached)
            if ending == trap and growth < _MAX_GROWTH and not is_dull:
                self.seen.update(trial.reached)
                self.machine = trial
                return statement
            self.scope, self.own, self.holders, self.functions = before
        raise AssertionError(f"no statement of {self.name} ends with {trap}")

    def _log_all(self, variables):
        def line(machine):
            machine.output.append(
                " ".join(shown(v.ty, machine.variables[v.name]) for v in variables)
            )

        return Node("log", None, f"log({', '.join(each.name for each in variables)})", line)

    def _statement(self, depth):
        makers = [self._let, self._move, self._form, self._closure_kept]
        makers += [self._assign, self._edit, self._log, self._jump, self.resource] * 2
        makers += [self.resource] * 2 * bool(self.holders) + [self._jump] * 3 * bool(self.result)
        if depth:
            nested = [self._if, self._loop, self._loop, self._match, self._borrow, self._call]
            makers += [
                partial(each, depth - 1) for each in (*nested, self._change_between_operands)
            ]
        return self.random.choice(makers)() or self._statement(depth)

    def _at_the_edges(self, turn):
        """One operation on values at a width's edges, of which the first may be an argument's."""
        ty = list(BITS)[turn % len(BITS)]
        symbol = _OPERATORS[(turn + self.family.number) % len(_OPERATORS)]
        left, right = (self.constant(ty, n) for n in self.random.choices(arithmetic.edges(ty), k=2))
        left = self.cast(self.integers[0], ty, 0) if self.chance(0.3) else left
        value = self.operation(ty, symbol, left, right)
        return Node(
            f"edges_of_{ty}", None, "log($0)", lambda m, v: m.output.append(str(m(v))), [value]
        )

    def _any_resource(self):
        return self.resource() or self._any_resource()

    def _any_call(self):
        return self._call(1) or self._log()

    def _block(self, depth, variables=()):
        outer, holders, self.own = self.own, list(self.holders), []
        length = self.random.randint(1, 3)
        made = self.within_scope(variables, lambda: [self._statement(depth) for _ in range(length)])
        self.own, self.holders = outer, holders
        return block(made)

    def _let(self, ty=None, value=None, kind="let"):
        ty = ty or self.any_type()
        value, variable = value or self.expression(ty), Variable(self.fresh(), ty, mutable=True)
        self.scope.append(variable)
        self.own.append(variable)
        text = f"let mut {variable.name}: {written(ty)} = $0"
        return Node(kind, None, text, lambda m, v: m.write([variable.name], m(v)), [value])

    def _move(self):
        movable = [each for each in self.own if each in self.scope and not stays_usable(each.ty)]
        if movable:
            self.scope.remove(giver := self.random.choice(movable))
            value = Node("read", None, giver.name, lambda m: m.variables[giver.name])
            return self._let(giver.ty, value, "move")

    def _log(self):
        is_element = self.chance(0.4)
        ty = self.random.choice(self.family.collections)[-1] if is_element else self.any_type()
        value = self.from_container(ty, 1) if is_element else self.expression(ty)
        return Node("log", None, "log($0)", lambda m, v: m.output.append(shown(ty, m(v))), [value])

    def _form(self, form=None):
        """A call of the library, on a place that exists if there is one of the right type."""
        form = form or self.random.choice(self.family.forms)
        if not form.changes:
            return self._let(form.result, self.call(form, 1))
        (_, ty), *types = form.parameters
        if self.chance(0.7) and (place := self.place(lambda each: each == ty, mutable=True)[0]):
            return self._change(form, place, types)
        declaration, name = self._let(ty), self.scope[-1].name
        parts = [
            declaration,
            self._change(form, Node("variable", None, name, lambda _: (name,)), types),
        ]
        return Node("both", None, "$0; $1", lambda m, *each: list(map(m, each)), parts)

    def _change(self, form, place, types):
        owner, outer = _owner(place), self.scope
        if "&mut" in form.template:
            self.scope = [each for each in outer if each.name != owner]
        arguments, self.scope = self.arguments(types, 1), outer

        def meaning(machine, place, *arguments):
            contents = machine.read(target := machine(place))
            changed = form.meaning(contents, *map(machine, arguments))
            machine.write(target, changed[0] if form.result else changed)
            machine.output += [shown(form.result, changed[1])] if form.result else []

        # A template may name the place twice, or after an argument, so it is looked at first.
        text = f"log({form.template})" if form.result else f"{{ {form.template}; }}"
        if any(node.kind == "index" for node in place.walk()):
            text = f"{{ let _ = &$0; }}; {text}"
        return Node(form.name, None, text, meaning, [place, *arguments])

    def _assign(self):
        place, ty = self.place(lambda _: True, mutable=True)
        if not place:
            return None
        symbol = self.random.choice("+-*/%^") if ty in BITS and self.chance(0.6) else ""
        # The place cannot trap first or last, since the language leaves that order open.
        held, value = self.fresh(), self.expression(ty)
        is_simple = not any(node.kind == "index" for node in place.walk())

        def meaning(machine, value, place):
            new, target = machine(value), machine(place)
            old = machine.read(target)
            machine.write(
                target, arithmetic.integer_operation(ty, symbol, old, new) if symbol else new
            )

        text = f"$1 {symbol}= $0" if is_simple else f"let {held} = $0; $1 {symbol}= {held}"
        return Node("compound_assign" if symbol else "assign", None, text, meaning, [value, place])

    def _field_write(self):
        """An assignment to a field that is then printed, which `_assign` seldom happens on."""
        ty, name = self.random.choice(("Cell", "Record")), self.fresh()
        at, (field, part) = self.random.choice(list(enumerate(fields(ty).items())))

        def meaning(machine, whole, value):
            old = machine(whole)
            changed = (*old[:at], machine(value), *old[at + 1 :])
            machine.output.append(shown(ty, changed))

        text = f"let mut {name}: {ty} = $0; {name}.{field} = $1; log({name})"
        return Node("field_write", None, text, meaning, [*map(self.expression, (ty, part))])

    def _edit(self):
        place, ty = self.place(lambda each: head(each) in ("Vec", "Map"), mutable=True)
        if not place:
            return None
        item = ty[-1]
        # The text; the arguments; and what gives the new contents and the line that is printed.
        if head(ty) == "Map":
            key = self.key(ty[1])

            def old(entries, key):
                return shown(("Option", item), [v for k, v in entries if k == key])

            def inserted(entries, key, value):
                return tuple((dict(entries) | {key: value}).items()), old(entries, key)

            def removed(entries, key):
                return tuple(each for each in entries if each[0] != key), old(entries, key)

            inserting = (
                "insert",
                "log($0.insert($1, $2))",
                [key, self.expression(item, 1)],
                inserted,
            )
            edits = [inserting] * 3 + [("map_remove", "log($0.remove($1))", [key], removed)]
        else:
            edits = [
                ("push", "$0.push($1)", [self.expression(item, 1)], lambda v, x: ((*v, x), None))
            ]
            edits *= 3
            edits += [
                ("pop", "log($0.pop())", [], lambda v: (v[:-1], shown(("Option", item), v[-1:]))),
                ("reverse", "$0.reverse()", [], lambda v: (v[::-1], None)),
                (
                    "remove",
                    "log($0.remove($1))",
                    [self.index()],
                    lambda v, n: (v[: within(v, n)] + v[n + 1 :], shown(item, v[n])),
                ),
            ]
            edits += [("sort", "$0.sort()", [], lambda v: (tuple(sorted(v)), None))] * is_key(item)
        kind, text, arguments, change = self.random.choice(edits)

        def meaning(machine, place, *arguments):
            contents = machine.read(target := machine(place))
            contents, line = change(contents, *map(machine, arguments))
            machine.write(target, contents)
            machine.output += [] if line is None else [line]

        return Node(kind, None, text + ";", meaning, [place, *arguments])

    def _if(self, depth):
        parts = [self.expression("Bool"), self._block(depth), self._block(depth)]
        return Node("if", None, "if $0 $1 else $2", lambda m, c, a, b: m(a if m(c) else b), parts)

    def _match(self, depth):
        return self.matching(None, 1, partial(self._block, depth))

    def _loop(self, depth):
        kind, name = self.random.choice(_LOOPS), self.fresh()
        ty = self.random.choice(self.integers)
        low = min(self.random.choice(arithmetic.edges(ty)), arithmetic.bounds(ty)[1] - 2)
        first, last = arithmetic.literal(ty, low), arithmetic.literal(ty, low + 2)
        sources = ("Map",) if kind == "for_entries" else ("Vec", "Set")
        place, found = self.place(lambda each: head(each) in sources)
        if kind in ("for_each", "for_entries") and place:
            ty = found[1] if kind == "for_each" else ("Tuple", *found[1:])
            items, text = self.look(place), f"for {name} in $0 $1"
        elif kind == "loop":
            items = Node("literal", None, first, lambda _: (low + 1, low + 2))
            step = f"if {name} == {last} {{ break }}; {name} += 1"
            text = f"let mut {name} = $0; loop {{ {step}; $1 }}"
        elif kind == "while":
            items = Node("literal", None, last, lambda _: (low + 1, low + 2))
            text = f"let mut {name} = {first}; while {name} < $0 {{ {name} += 1; $1 }}"
        else:
            kind, inclusive = "for_range", self.chance(0.5)
            span = f"{first}..{'=' * inclusive}{last}"
            items = Node("literal", None, span, lambda _: range(low, low + 2 + inclusive))
            text = f"for {name} in $0 $1"

        def meaning(machine, items, body):
            for item in machine(items):
                machine.variables[name] = item
                try:
                    machine(body)
                except JumpError as jump:
                    if jump.kind == "return":
                        raise
                    if jump.kind == "break":
                        break

        outer, self.in_loop = self.in_loop, True
        body, self.in_loop = self._block(depth, [Variable(name, ty)]), outer
        return Node(kind, None, text, meaning, [items, body])

    def _leave(self, kind):
        def meaning(machine, *value):
            raise JumpError(kind, *map(machine, value))

        value = [self.expression(self.result, 1)] if kind == "return" else []
        return Node(kind, None, f"{kind} {slots(len(value))}", meaning, value)

    def _jump(self):
        kinds = ["break", "continue"] * self.in_loop + ["return"] * bool(self.result)
        if kinds:
            parts = [self.expression("Bool", 1), self._leave(self.random.choice(kinds))]
            return Node("if", None, "if $0 { $1 }", lambda m, c, jump: m(c) and m(jump), parts)

    def _borrow(self, depth):
        """While the reference lives nothing else names its owner, so it acts as a copy put back."""
        mutable = self.chance(0.7)
        place, ty = self.place(lambda _: True, mutable=mutable)
        if not place:
            return None
        name, outer = self.fresh("r"), self.scope
        self.scope = [each for each in outer if each.name != _owner(place)]
        body = self._block(depth, [Variable(name, ty, mutable, is_reference=True)])
        self.scope = outer

        def meaning(machine, place, body):
            machine.variables[name] = machine.read(target := machine(place))
            try:
                machine(body)
            finally:
                machine.write(target, machine.variables[name])

        text = f"let {name} = &{'mut ' * mutable}$0; $1"
        return Node(
            "borrow_mut" if mutable else "borrow_shared", None, text, meaning, [place, body]
        )

    def _call(self, depth):
        """Often the same variable goes in both by value and by `&mut`."""
        place, ty = self.place(lambda _: True, mutable=True)
        if not place:
            return None
        given = [Variable(self.fresh(), each, self.chance(0.5)) for each in (ty, self.any_type())]
        lent = Variable(self.fresh("r"), ty, mutable=True, is_reference=True)
        arguments = [self.expression(each.ty, 0) for each in given]
        name, result = self.fresh(f"{self.name}_helper"), self.any_type()
        result = self.random.choice((ty, result, self.family.fallible, self.family.fallible))
        outer = self.scope, self.holders, self.in_loop, self.result
        self.scope, self.holders, self.in_loop, self.result = [*given, lent], [], False, result
        parts = [self._block(depth), self.expression(result, 1)]
        self.scope, self.holders, self.in_loop, self.result = outer

        def run(machine, body, tail):
            try:
                machine(body)
                return machine(tail)
            except JumpError as jump:
                return jump.value

        listed = "".join(f"{'mut ' * v.mutable}{v.name}: {written(v.ty)}, " for v in given)
        signature = f"fn {name}({listed}{lent.name}: &mut {written(ty)}) -> {written(result)}"
        function = Node("function", None, f"{signature} {{ $0; $1 }}", run, parts)
        self.functions.append(function)

        def meaning(machine, first, second, place):
            values = machine(first), machine(second), machine.read(target := machine(place))
            machine.variables.update(zip([v.name for v in (*given, lent)], values, strict=True))
            reply = machine(function)
            machine.write(target, machine.variables[lent.name])
            return reply

        return self._let(
            result, Node("call", None, f"{name}($0, $1, &mut $2)", meaning, [*arguments, place])
        )

    def _change_between_operands(self, depth):
        ty = self.any_type()
        parts = [self.expression(ty, 0), self._block(depth), self.expression(ty, 0)]
        kind = "change_between_operands"
        if ty in BITS:
            return self._let(
                ty, strict(kind, None, "$0 ^ { $1; $2 }", lambda a, _, b: a ^ b, *parts)
            )
        pair = strict(kind, None, "($0, { $1; $2 })", lambda a, _, b: (a, b), *parts)
        return self._let(("Tuple", ty, ty), pair)

    def _closure_kept(self):
        ty, name = self.any_type(), self.fresh()
        closure = self.closure((), ty, 1)

        def meaning(machine, closure, change):
            call = machine(closure)
            machine(change)
            machine.output.append(shown(ty, call()))

        if change := self._edit() or self._assign():
            text = f"let {name} = $0; $1; log({name}())"
            return Node("closure_kept", None, text, meaning, [closure, change])

    def _last_mention(self):
        """A copy of a collection that is never named again, but is still needed.

        Every other variable is printed at the end, so none could be moved in place of a copy.
        """
        ty = self.random.choice(self.family.collections)
        name, copy, view = self.fresh(), self.fresh(), self.fresh()
        spoil = f"let mut {copy} = {name}; log({copy}); {copy}.clear()"
        twice = self.random.choice(
            [
                f"for _ in 0..2 {{ {spoil} }}",
                f"let mut {view} = 0; while {view} < 2 {{ {view} += 1; {spoil}; continue }}",
                f"let {view} = &{name}; {spoil}; log({view})",
            ]
        )

        def meaning(machine, value):
            line = shown(ty, machine(value))
            machine.output += [line, line]

        text = f"let {name}: {written(ty)} = $0; {twice}"
        return Node("last_mention", None, text, meaning, [self.expression(ty)])


def _owner(place):
    return next(node for node in place.walk() if node.kind == "variable").meaning(None)[0]
