import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp import Segment, Slot, TaskpError, Value
from taskp_jinja.rendering import render
from taskp_jinja.structure import compile_jinja

NASTY = 'it\'s $(touch M) "{{ 1 }}" *\n{% raw %}'
HEAD = """---
description: A test
syntax: jinja
inputs:
  - {name: x, type: text, message: X, required: false}
  - {name: n, type: number, message: N, default: 1.10}
  - {name: namespace, type: text, message: Namespace, default: a b}
---
"""


def fence(text):
    return f"```bash\n{text}\n```\n"


def run(project, body, *arguments):
    project.skill("demo", HEAD + body)
    return project.run("run", "demo", "--no-input", *arguments)


def parts(text, **values):
    (compiled,) = compile_jinja([Segment(text, 1)], "SKILL.md")
    values = {n: v if isinstance(v, Value) else Value(v, v) for n, v in values.items()}
    return render(compiled.code, values, "SKILL.md")


def literal(rendered):
    return "".join(part for part in rendered if isinstance(part, str))


def test_loops_and_filters_give_values_that_stay_text(project):
    step = """printf '[%s]' \\
  {% for word in namespace|words %}
  {{ word|upper }}-{{ loop.index }} \\
  {% endfor %}
  "{{ x }}" {{ n }} {{ n > 1 }} {{ namespace|words }} {{ namespace|url }} {{ namespace|json }}
sh -c "printf '[%s]' {{ x|quote }}"
"""
    result = run(project, fence(step), "--set", f"x={NASTY}")
    assert result.out == f'[A-1][B-2][{NASTY}][1.10][true][a][b][a%20b]["a b"][{NASTY}]'


def test_shell_braces_are_not_jinja(project):
    step = "a=(1 2){# gone #}\necho ${#a[@]} '\\{{ x }} {% raw %}{{.ID}} \\{{{% endraw %}'"
    assert run(project, "## Go {#anchor}\n" + fence(step)).out == "2 {{ x }} {{.ID}} \\{{\n"


def test_a_tag_at_the_end_of_a_command_does_not_join_it_to_the_next(project):
    step = "echo a{% if x %} b{% endif %}\necho {{ x|default('none') }}"
    assert run(project, fence(step)).out == "a\nnone\n"


@pytest.mark.parametrize(("x", "printed"), [("a", "A"), ("b", "B"), ("false", "C"), ("", "C")])
def test_conditions_and_definitions_in_the_prose_reach_the_steps(project, x, printed):
    body = (
        "{% macro say(word) %}printf %s {{ word }}{% endmacro %}\n"
        "{% if x == 'a' %}{% set end = '!' %}\n"
        + fence("{{ say('A')|raw }}")
        + "{% elif x %}{% set end = '!' %}\nProse with {{ n }}.\n"
        + fence("printf B")
        + "{% else %}{% set end = '!' %}\n"
        + fence("printf C")
        + "{% endif %}\n{% for i in range(2) %}More prose.{% endfor %}\n"
        + fence("printf %s {{ end }}")
    )
    assert run(project, body, "--set", f"x={x}").out == printed + "!"


def test_a_step_carries_the_assignments_that_reach_it_and_no_others(project):
    prose = (
        "{% macro m() %}{% set y = late %}{{ y }}{% endmacro %}\n"
        "{% set a = 1 %}{% set b = a + 1 %}{% set unread = 7 %}{% set late = 'z' %}\n"
        "{% set c = cycler(3, 4) %}{% set _ = c.next() %}\n"
    )
    step = "echo {{ b }} {{ m() }} {{ c.current }}"
    assert run(project, prose + fence(step)).out == "2 z 4\n"
    (compiled,) = compile_jinja([Segment(prose, 1, keep=False), Segment(step, 5)], "SKILL.md")
    assert "unread" not in str(compiled.code)


def test_an_unknown_name_in_an_assignment_that_no_step_reads_is_an_error(project):
    result = run(project, "{% set unread = nothing %}\n" + fence("true"))
    assert result.code == 3 and "nothing" in result.err


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("{% for i in x %}\n" + fence("echo") + "{% endfor %}", 9, "cannot enclose a step"),
        ("{#\n" + fence("echo") + "#}", 9, "end of comment"),
        ("{% if x %}\n" + fence("echo"), 9, "endif"),
        ("{% if x %}\n" + fence("echo\n{% endif %}"), 12, "endif"),
        (fence("echo\necho {{ brnach }}"), 11, 'unknown variable "brnach"'),
        ("{{ brnach }}\n" + fence("echo"), 9, 'unknown variable "brnach"'),
        (fence("echo {{ x|shout }}"), 10, 'unknown filter "shout"'),
        (fence("echo {{ x|raw|upper }}"), 10, "must come last"),
        (fence("{% include 'other' %}"), 10, "one file"),
    ],
)
def test_a_faulty_template_is_refused_with_its_line(project, body, line, words):
    result = run(project, body)
    assert (result.code, result.out) == (3, "")
    assert words in result.err
    assert f"SKILL.md:{line}\n" in result.err


ROUTES = [
    "{{ x }}",
    "{{ x|safe }}{{ x|upper|e }}{{ [x]|join }}{{ 'a' ~ x }}{{ x.strip() }}",
    "{% set y = x %}{{ y }}",
    "{% with y = x|reverse %}{{ y }}{% endwith %}",
    "{% set y %}{{ x }}{% endset %}{{ y }}{{ y|raw }}",
    "{% set y|upper %}{{ x }}{% endset %}{{ y }}",
    "{% set s = namespace(y='') %}{% set s.y = x %}{{ s.y }}",
    "{% for x in x %}{{ x }}{% endfor %}",
    "{% set x = x|upper %}{{ x }}",
    "{% if false %}{% set x = 1 %}{% endif %}{{ x }}",
    "{% for c in [[x]] recursive %}{{ c if c is string else loop(c) }}{% endfor %}",
    "{% macro m(y) %}{{ y }}{% endmacro %}{{ m(x) }}{{ m(x)|raw }}{{ m(y=x)|lower }}",
    "{% macro m() %}{{ x }}{% endmacro %}{{ m() }}",
    "{% macro m() %}{{ caller(x) }}{% endmacro %}{% call(y) m() %}{{ y }}{% endcall %}",
    "{% filter upper %}{{ x }}{% endfilter %}",
    "{% filter replace('a', x) %}a{% endfilter %}",
    "{% autoescape true %}{{ x }}{% endautoescape %}",
]


@pytest.mark.parametrize("text", ROUTES)
def test_a_secret_stays_a_secret_value_by_every_route(text):
    rendered = parts(text, x=Value("hunter2", "hunter2", secret=True))
    assert rendered
    assert all(isinstance(p, Slot) and p.secret and p.binding == "word" for p in rendered)


@given(st.sampled_from(ROUTES), st.text())
def test_no_value_becomes_the_authors_text(text, value):
    assert literal(parts(f"echo {text}.", x=value)) == "echo ."


def test_other_values_stay_visible_beside_a_secret():
    rendered = parts(
        "{% for w in x|words %}{{ w }}{% endfor %}{{ p }}", x="a", p=Value("s", "s", True)
    )
    assert [slot.secret for slot in rendered] == [False, True]


@pytest.mark.parametrize(
    "text",
    [
        "{{ x.__class__ }}",
        "{% macro m() %}{% endmacro %}{{ m()._pieces }}",
        "{{ x * 10**9 }}",
        "{{ 9 ** (9**9) }}",
        "{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}",
        "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
        "{% macro m(n) %}{% if n %}{{ m(n-1) }}{{ m(n-1) }}{% endif %}{% endmacro %}{{ m(50) }}",
        "{{ x + 1 }}",
        "{{ {}[x] }}",
    ],
)
def test_a_failing_expression_names_its_line_and_no_secret(text):
    with pytest.raises(TaskpError, match="jinja cannot") as caught:
        parts("echo {{ x }}\n" + text, x=Value("hunter2", "hunter2", secret=True))
    assert caught.value.place.line == 2
    assert "hunter2" not in caught.value.format()


def test_a_random_value_is_the_same_in_every_step_of_a_run(project):
    draw = "range(99999)|random ~ range(99999)|random"
    prose = (
        f"{{% macro pick() %}}{{{{ {draw} }}}}{{% endmacro %}}\n"
        f"{{% set a = {draw} %}}{{% set b = {draw} %}}{{% set c = pick() %}}\n"
    )
    steps = ["{{ b }} {{ c }} {{ pick() }}", "{{ b }} {{ c }} {{ a }} {{ pick() }} {{ pick() }}"]
    body = prose + "".join(fence(f"echo {step}") for step in steps)
    first, second = (line.split() for line in run(project, body).out.splitlines())
    assert first[:2] == second[:2] and len({*first, *second}) == 6
    assert run(project, body).out.split()[0] != first[0]


def random_prose(rng, depth=0):
    """Assignments, counters and macros, some of them inside conditions."""
    lines = []
    for _ in range(rng.randint(1, 4)):
        a, b = rng.choices("pqr", k=2)
        forms = [
            f"{{% set {a} = {rng.randint(0, 9)} %}}",
            f"{{% set {a} = {b} + 1 %}}",
            f"{{% set {a}, _ = {b} * 2, 0 %}}",
            f"{{% set {a} = m()|int + {b} %}}",
            f"{{% macro m() %}}{{{{ {a} }}}}{{% endmacro %}}",
        ]
        if depth < 2:
            inner = random_prose(rng, depth + 1), random_prose(rng, depth + 1)
            forms.append(f"{{% if {a} is odd %}}{inner[0]}{{% else %}}{inner[1]}{{% endif %}}")
        lines.append(rng.choice(forms))
    return "\n".join(lines) + "\n"


def test_leaving_out_unread_definitions_never_changes_a_step():
    rng = random.Random(5)
    start = "{% set p = 1 %}{% set q = 2 %}{% set r = 3 %}{% macro m() %}0{% endmacro %}\n"
    for _ in range(80):
        above = start + random_prose(rng)
        above += f"{{% if false %}}{random_prose(rng)}{{% else %}}{random_prose(rng)}"
        step = f"{{{{ {rng.choice(['p', 'q', 'm()'])} }}}}"
        segments = [Segment(above, 1, False), Segment(step, 99), Segment("{% endif %}", 100, False)]
        (compiled,) = compile_jinja(segments, "SKILL.md")
        whole = parts(above + step + "{% endif %}")
        assert render(compiled.code, {}, "SKILL.md")[0].text == whole[-1].text, above


@pytest.mark.parametrize(
    ("definition", "use"),
    [
        ("{% set v = v + 1 %}", "v"),
        ("{% set v = x ~ # %}", "v"),
        ("{% set v# = x|replace('a', '#') %}", "v#"),
        ("{% macro m#() %}a{% endmacro %}", "m#()"),
    ],
)
def test_a_late_step_is_no_larger_than_an_early_one(definition, use):
    segments = [Segment("{% set v = 0 %}", 1, False)]
    for at in range(30):
        segments.append(Segment(definition.replace("#", str(at)), 2 + 2 * at, False))
        segments.append(Segment(f"{{{{ {use.replace('#', str(at))} }}}}", 3 + 2 * at))
    first, *_, last = compile_jinja(segments, "SKILL.md")
    assert len(last.code) == len(first.code)
