"""Parses the text of `--where`, which follows SQL and pandas's `query`. Nothing in it is run as code."""

import math
import re
from collections.abc import Callable

from rbcore.errors import InputError
from rbcore.io.table import Table
from rbtable.filtering.conditions import KEYWORDS, ORDERINGS, Comparison, Condition, Junction, all_of

_TOKEN = re.compile(
    r"""\s*(?:(?P<quoted>`(?:[^`]|``)*`|'(?:[^']|'')*'|"(?:[^"]|"")*")"""
    r"""|(?P<symbol>[<>=!]+|[≤≥≠()\[\],~]|&&?|\|\|?)|(?P<word>[^\s<>=!≤≥≠()\[\],~&|`'"]+))"""
)
_SPELLINGS = {"=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "[": "(", "]": ")", "~": "not", "!": "not"}
_SPELLINGS |= {"&": "and", "&&": "and", "|": "or", "||": "or"}
_OPERATORS = (*ORDERINGS, "==", "!=")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MAX_DEPTH = 50
_EXAMPLE = "Write it as in: quality >= 55 and lang in (en, de). With other signs, write `a name` and 'a value'."


def parse_where(text: str, table: Table) -> Junction:
    """The filter as a conjunction, with the columns as the table spells them."""
    parser = _Parser(text, table)
    condition = parser.disjunction()
    if parser.tokens:
        raise parser.error("and, or or its end")
    return all_of([condition])


class _Parser:
    """Recursive descent. `tokens` holds what is left, as (kind, text); a keyword or a sign is its own kind."""

    def __init__(self, text: str, table: Table) -> None:
        self.text, self.table, self.tokens, self.depth = text, table, list[tuple[str, str]](), 0
        position, text = 0, text.rstrip()
        while position < len(text):
            if not (match := _TOKEN.match(text, position)):
                raise InputError(
                    f"--where has a quotation mark that is not closed: {text[position:].strip()}", _EXAMPLE
                )
            kind, word, position = str(match.lastgroup), match[str(match.lastgroup)], match.end()
            if kind == "quoted":
                word = word[1:-1].replace(word[0] * 2, word[0])
            elif kind == "symbol" or word.lower() in KEYWORDS:
                kind = _SPELLINGS.get(word, word.lower())
            self.tokens.append((kind, word))

    def error(self, expected: str) -> InputError:
        place = f"has {self.tokens[0][1]!r}" if self.tokens else "ends"
        return InputError(f"--where {self.text!r} {place} where it needs {expected}.", _EXAMPLE)

    def accept(self, *kinds: str) -> str | None:
        return self.tokens.pop(0)[0] if self.tokens and self.tokens[0][0] in kinds else None

    def expect(self, kind: str) -> None:
        if not self.accept(kind):
            raise self.error(repr(kind))

    def disjunction(self) -> Condition:
        return self.joined("or", lambda: self.joined("and", self.factor))

    def joined(self, word: str, part: Callable[[], Condition]) -> Condition:
        parts = [part()]
        while self.accept(word):
            parts.append(part())
        return Junction(word, tuple(parts)) if parts[1:] else parts[0]

    def factor(self) -> Condition:
        if not (kind := self.accept("not", "(")):
            return self.comparison()
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise InputError(f"--where is nested over {_MAX_DEPTH} deep.", "Simplify it.")
        condition = self.factor().negated() if kind == "not" else self.disjunction()
        if kind == "(":
            self.expect(")")
        self.depth -= 1
        return condition

    def operand(self, expected: str) -> str:
        """A quoted text, or the words up to the next keyword or sign."""
        if self.tokens and self.tokens[0][0] == "quoted":
            return self.tokens.pop(0)[1]
        words = []
        while self.tokens and self.tokens[0][0] == "word":
            words.append(self.tokens.pop(0)[1])
        if not words:
            raise self.error(expected)
        return " ".join(words)

    def comparison(self) -> Condition:
        name, bounds = self.operand("a column"), []
        if name not in self.table.frame and _to_number(name) is not None and (first := self.accept(*ORDERINGS)):
            number, name = name, self.operand("a column")  # as in 18 <= age < 65
            bounds.append(self.test(self.table.column(name), _MIRRORED[first], number))
        if self.tokens and self.tokens[0][0] == "(":
            raise InputError(
                f"--where calls {name}(), but it can only compare columns with values.",
                "Add the result to the table as a column.",
            )
        if self.tokens and self.tokens[0][0] not in (*_OPERATORS, *KEYWORDS, ")"):
            raise self.error(f"one of {' '.join(_OPERATORS)}")
        column = self.table.column(name)
        if sign := self.accept(*_OPERATORS):
            bounds.append(self.test(column, sign, self.operand("a value")))
        return all_of(bounds) if bounds[1:] else bounds[0] if bounds else self.worded_test(column)

    def worded_test(self, column: str) -> Condition:
        is_state, is_negated = self.accept("is"), self.accept("not")
        condition: Condition = Comparison(column, "is true")
        if is_state:
            if (state := self.operand("missing, true or false").lower()) not in ("missing", "null", "true", "false"):
                raise InputError(
                    f"--where has {column} is {state}, but only missing, true or false can follow is.", _EXAMPLE
                )
            condition = Comparison(column, f"is {state.replace('null', 'missing')}")
        elif self.accept("between"):
            low = self.operand("a number")
            self.expect("and")
            condition = all_of([self.test(column, ">=", low), self.test(column, "<=", self.operand("a number"))])
        elif self.accept("in"):
            self.expect("(")
            values = [self.operand("a value")]
            while self.accept(","):
                values.append(self.operand("a value"))
            self.expect(")")
            condition = Comparison(column, "in", values=tuple(values))
        elif is_negated:
            raise self.error("in or between")
        return condition.negated() if is_negated else condition

    def test(self, column: str, sign: str, value: str) -> Comparison:
        if sign not in ORDERINGS:
            return Comparison(column, "in" if sign == "==" else "not in", values=(value,))
        if (number := _to_number(value)) is None:
            raise InputError(
                f"--where compares {column} {sign} {value!r}, which is no number.",
                "Only numbers have an order here, not text, dates or other columns.",
            )
        return Comparison(column, sign, number)


def _to_number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None
