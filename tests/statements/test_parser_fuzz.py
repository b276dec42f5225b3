from hypothesis import given, settings
from hypothesis import strategies as st

from sqlminer.sql import expressions as sql
from sqlminer.statements.commands import Fragment
from sqlminer.statements.parser import parse
from sqlminer.statements.tokens import Script, StatementError

VALID = """
    CREATE OR REPLACE MODEL a . b OPTIONS ( target = 'y' , k = - 1.5 , c = { 'a' : [ TRUE ] } ) AS
    WITH w AS ( SELECT 1 ) , v AS ( FROM ML . EVALUATE ( MODEL m VERSION 2 , TABLE w ) )
    FROM ML . PREDICT ( MODEL "m" , ( FROM ML . RULES ( MODEL m ) ) , STRUCT ( 'p' AS prefix ) ) ;
    DROP MODEL IF EXISTS m ; SHOW MODELS
"""
SCRIPT = VALID.split()
ODD = [
    "",
    "'",
    '"',
    "`",
    "$$",
    "/*",
    "--",
    "\n",
    "\0",
    "1e",
    "1e999",
    "0x",
    "1L",
    "9" * 5000,
    "²",
    "{#",
    "[",
]
PIECES = st.one_of(st.sampled_from(SCRIPT + ODD), st.text(max_size=3))
EDITS = st.lists(st.tuples(st.integers(0, len(SCRIPT) - 1), PIECES), max_size=4)
TEXT = st.text(st.characters(codec="utf-8", min_codepoint=32), max_size=8)
VALUES = st.recursive(
    st.one_of(
        st.none(),
        st.booleans(),
        st.integers(),
        st.floats(allow_nan=False, allow_infinity=False),
        TEXT,
    ),
    lambda inner: st.one_of(st.lists(inner, max_size=2), st.dictionaries(TEXT, inner, max_size=2)),
    max_leaves=3,
)


def parses_or_points_into(text):
    try:
        commands = parse(Script(text))
    except StatementError as error:
        place = error.line, error.column
    else:
        for fragment in (each for each in commands if isinstance(each, Fragment)):
            spans = [edge for call in fragment.calls for edge in (call.start, call.end)]
            edges = [0, fragment.start, *spans, fragment.end, len(text)]
            assert edges == sorted(edges)
        return
    assert 1 <= place[1] <= len(text.split("\n")[place[0] - 1]) + 1


@settings(max_examples=1500)
@given(EDITS, st.integers(1, len(SCRIPT)))
def test_a_damaged_script_parses_or_gets_an_error_with_a_place(edits, length):
    pieces = list(SCRIPT)
    for place, piece in edits:
        pieces[place] = piece
    parses_or_points_into(" ".join(pieces))
    parses_or_points_into(" ".join(pieces[:length]))


@settings(max_examples=500)
@given(st.lists(PIECES, max_size=12), st.sampled_from(["", " "]))
def test_so_does_any_jumble(pieces, between):
    parses_or_points_into(between.join(pieces))


def test_so_does_nesting_without_end():
    parses_or_points_into("CREATE MODEL m OPTIONS (a = " + "[" * 5000)
    parses_or_points_into("FROM ML.PREDICT(MODEL m, (" * 1000 + "))" * 1000)


def written(value):
    if isinstance(value, list):
        return "[" + ", ".join(map(written, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{written(k)}: {written(v)}" for k, v in value.items()) + "}"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else repr(value)


@settings(max_examples=300)
@given(TEXT.filter(bool), VALUES)
def test_names_and_values_are_read_as_they_were_written(name, value):
    quoted = sql.to_text(sql.identifier(name))
    text = f"CREATE MODEL {quoted} OPTIONS (target = 'y', a = {written(value)}) AS FROM t"
    (command,) = parse(Script(text))
    assert (command.name, command.options) == (name, {"a": value})
