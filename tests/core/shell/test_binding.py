"""Values arrive byte for byte, in real bash."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskp.errors import TaskpError
from taskp.shell import bind, preview
from taskp.slots import MASK, Slot

PIECES = [
    *"'\"\\`$*?[]{}()&|;<>#!~=%-/ \t\n\r\x01\x7fé語\udcff",
    *["$(touch M)", "`touch M`", "a[$(touch M)]", "\nEOF\n", "${HOME}", "\\\n", "\\n", "word"],
]
NASTY = "\t-n 'a'  \"b\" \\ \\\\ $(touch M) `touch M` * & } ) \x01\x7f\udcff語\nEOF\n\tend\\"
values = st.lists(
    st.sampled_from(PIECES) | st.characters(min_codepoint=1, codec="utf-8"), max_size=8
).map("".join)

# Each script prints the text beside it, with the value in place of ¤.
CONTEXTS = [
    ("printf '[%s]' ¤", "[¤]"),
    ("printf '[%s]' a¤b ¤¤", "[a¤b][¤¤]"),
    ("printf '[%s]' \"¤\" \"a ¤ 'b' ¤\"", "[¤][a ¤ 'b' ¤]"),
    ("printf '[%s]' '¤' 'a \"¤\" $b'", '[¤][a "¤" $b]'),
    ("printf '[%s]' $'\\t¤\\'¤\\n' $\"¤\"", "[\t¤'¤\n][¤]"),
    ("printf '[%s]' \\¤ \"\\¤\" '\\¤' $'\\¤' \\\\¤", "[¤][\\¤][\\¤][\\¤][\\¤]"),
    ("printf '[%s]' $¤ \"$¤\" \\$¤", "[$¤][$¤][$¤]"),
    ("a=1; printf '[%s]' $a¤ \"$a¤\" a#¤ $#¤", "[1¤][1¤][a#¤][0¤]"),
    ("cat <<EOF\n¤\n'¤' \"¤\" \\¤ $¤ # ¤\nEOF", "¤\n'¤' \"¤\" \\¤ $¤ # ¤\n"),
    ("cat <<'EOF'\n¤\n$a `b` \\¤ \\$ \\\n$¤\nEOF", "¤\n$a `b` \\¤ \\$ \\\n$¤\n"),
    ('cat << "the end"\n¤ $a\nthe end\nprintf %s ¤', "¤ $a\n¤"),
    ("cat <<\\EOF\nEOF¤ $a\nEOF", "EOF¤ $a\n"),
    ("cat <<''\n$a ¤\n\nprintf %s ¤", "$a ¤\n¤"),
    ("cat <<-EOF\n\t¤\n\tEOF\nprintf %s '¤'", "¤\n¤"),
    ("cat <<-'EOF'\n\t¤ $a\n\tEOF\nprintf %s '¤'", "¤ $a\n¤"),
    ("cat <<EOF; printf %s '¤'\nit's ¤\nEOF", "it's ¤\n¤"),
    ("cat <<A; cat <<'B' | cat\n¤\nA\n$a¤\nB", "¤\n$a¤\n"),
    ("cat <<EOF\na\\\nEOF\n'¤'\nEOF", "aEOF\n'¤'\n"),
    ("cat <<EOF\n$(printf '[%s]' ¤ '¤') `printf '[%s]' ¤`\nEOF", "[¤][¤] [¤]\n"),
    ("cat <<EOF\n${u:-¤} ${u:-'¤'}\nEOF", "¤ '¤'\n"),
    ("a=$(cat <<'EOF'\n$a ¤.\nEOF\n); printf %s \"$a\"", "$a ¤."),
    ("cat <<<¤; cat <(printf '[%s]' ¤)", "¤\n[¤]"),
    ("printf %s \"$(printf '[%s]' ¤ \"¤\" '¤')\"", "[¤][¤][¤]"),
    ("printf %s \"`printf '[%s]' ¤ \\\"¤\\\" '¤' \\$¤`\"", "[¤][¤][¤][$¤]"),
    ('a=`b=\\`printf \'[%s]\' ¤ $¤\\`; printf %s "$b"`; printf %s "$a"', "[¤][$¤]"),
    ("printf %s \"$(case a in a) printf '[%s]' ¤;; esac) '¤'\"", "[¤] '¤'"),
    ("printf %s \"$( (printf '[%s]' ¤) )\"; ((printf '[%s]' ¤); :)", "[¤][¤]"),
    ('printf \'[%s]\' ${u:-¤} "${u:-¤}" ${u-\'¤\'} "${u:-\'¤\'}" "${u:-"¤"}"', "[¤][¤][¤]['¤'][¤]"),
    ('a=¤.; printf \'[%s]\' "${a#¤}" "${a#\'¤\'}" "${a%.}"', "[.][.][¤]"),
    ("a=.; printf '[%s]' \"${a/./¤}\"", "[¤]"),
    ("case ¤ in x¤) echo no;; (y|¤) echo yes;& *) printf %s ¤;; esac", "yes\n¤"),
    ("[[ ¤ == ¤ && x¤ != ¤ ]]; [ a¤ = 'a¤' ]; printf %s ¤", "¤"),
    ('[[ a¤ =~ ^(a|b c)¤$ ]]; printf %s "$BASH_REMATCH"', "a¤"),
    ('a=¤ b=\'¤\'; export c=¤; a+=¤; printf \'[%s]\' "$a" "$b" "$c"', "[¤¤][¤][¤]"),
    ("a=(¤ # it's\n '¤' [5]=¤); a[6]=¤; printf '[%s]' \"${a[@]}\" ${#a[@]}", "[¤][¤][¤][¤][4]"),
    ('f() { local a=¤ b=(¤); printf \'[%s]\' "$a" "$b"; }; f', "[¤][¤]"),
    ("function f { printf '[%s]' ¤; }; for a in ¤; do f; done", "[¤]"),
    ("# it's ¤\nprintf %s ¤ # \"¤", "¤"),
    ("if ! false; then printf %s \\\n ¤; fi 2>&1", "¤"),
    ("shopt -s extglob\ncase a¤ in @(b|a¤)) printf %s '¤';; esac", "¤"),
    ("echo $((1 << 2)) $(( $(printf %s ¤ | wc -c) * 0 )); printf %s '¤'", "4 0\n¤"),
    ("sh -c 'printf %s \"$1\"' sh ¤", "¤"),
    ("printf %s ¤ | sh -c cat", "¤"),
    ("set -u; IFS=abc; printf '[%s]' ¤", "[¤]"),
]


@pytest.mark.parametrize(("text", "printed"), CONTEXTS)
@pytest.mark.parametrize("value", [NASTY, "", 'it\'s a  "b" $c \\ `d` & }\nline'])
@pytest.mark.usefixtures("modern_bash")
def test_a_value_arrives_unchanged_and_the_preview_does_the_same(shell, text, printed, value):
    assert shell.output(text, value) == printed.replace("¤", value)
    assert shell.run(preview(shell.parts(text, value))).out == printed.replace("¤", value)


@given(st.lists(st.sampled_from(CONTEXTS), min_size=1, max_size=5), values)
@pytest.mark.usefixtures("modern_bash")
def test_any_value_arrives_in_any_sequence_of_contexts(shell, contexts, value):
    text = "".join(f"{text}\nunset a b\n" for text, _ in contexts)
    printed = "".join(printed for _, printed in contexts).replace("¤", value)
    assert shell.output(text, value) == printed
    assert shell.run(preview(shell.parts(text, value))).out == printed


def in_backticks(text):
    escaped = text.replace("\\", "\\\\").replace("`", "\\`")
    return f'r=`{escaped}\nprintf .`; printf %s "${{r%.}}"'


NESTINGS = [
    lambda text: f'r="$({text}\nprintf .)"; printf %s "${{r%.}}"',
    lambda text: f"if true; then\n{text}\nfi | cat",
    lambda text: f"case a in a)\n{text}\n;; esac",
    lambda text: f"cat <( {text}\n)",
    in_backticks,
]


@given(st.sampled_from(CONTEXTS), st.lists(st.sampled_from(NESTINGS), max_size=3), values)
@pytest.mark.usefixtures("modern_bash")
def test_any_value_arrives_at_any_depth(shell, context, nestings, value):
    text, printed = context
    for nest in nestings:
        text = nest(text)
    by_bash = shell.run(text.replace("¤", "7"))
    # Some nestings of here-documents are beyond bash itself.
    if by_bash.code == 0 and by_bash.out == printed.replace("¤", "7"):
        assert shell.output(text, value) == printed.replace("¤", value)


@given(st.lists(st.sampled_from([*PIECES, "¤", "¤", "<<", "case ", "esac", "[[ ", "eval ", "$(("])))
def test_any_text_is_bound_or_refused_and_never_holds_the_value(shell, pieces):
    parts = shell.parts("".join(pieces), "some value")
    assert isinstance(preview(parts), str)
    try:
        text = bind(parts).text
    except TaskpError as error:
        text = error.hint
    assert "some value" not in text
    assert "\0" not in text


@pytest.mark.parametrize("value", ["b  c", "it's", "$(touch M)", "*", "one\ntwo"])
def test_bare_and_quoted_slots_give_one_word(shell, value):
    assert shell.output("printf '[%s]' ¤ \"¤\" '¤'", value) == f"[{value}]" * 3


@pytest.mark.parametrize("value", ["", "a&b \\& \\ '/\"} *"])
def test_a_replacement_is_literal(shell, value):
    text = 'a=x.y; printf \'[%s]\' "${a/./¤}" "${a//[xy]/¤}"'
    assert shell.output(text, value) == f"[x{value}y][{value}.{value}]"


def test_an_empty_value_does_not_shift_arguments(shell):
    ran = shell.run(bind(shell.parts("echo a >a; echo b >b; cp a b ¤", "")))
    assert ran.code == 1
    assert (shell.folder / "b").read_text() == "b\n"


def test_other_braces_and_spaces_pass_through(shell):
    text = "{{.ID}}    {{json .Config}} ${{ github.sha }} ${#a[@]}"
    assert shell.output(f"echo '{text}' ¤", "v") == f"{text} v\n"


@given(values)
@pytest.mark.usefixtures("modern_bash")
def test_words_are_split_on_white_space_and_not_globbed(shell, value):
    text = "set -u; IFS=o; printf '[%s]' - ¤ \"¤\""
    words = ["-", *value.split(), " ".join(value.split())]
    printed = "".join(f"[{word}]" for word in words)
    assert shell.output(text, value, binding="words") == printed
    assert shell.run(preview(shell.parts(text, value, binding="words"))).out == printed


def test_a_raw_value_is_code_and_sets_the_context_of_later_slots(shell):
    raw = Slot("code", "echo one; printf '%s' '", "raw")
    assert shell.output("¤¤'", raw, NASTY) == "one\n" + NASTY
    with pytest.raises(TaskpError, match="eval"):
        bind(shell.parts("¤ ¤", Slot("code", "eval echo", "raw"), NASTY))


def test_integers_work_in_a_range_and_names_in_a_variable(shell):
    assert shell.output("echo {1..¤} '{1..¤}'", "3") == "1 2 3 {1..3}\n"
    assert shell.output("URL_prod=here; echo ${URL_¤}", "prod") == "here\n"


def test_an_exported_function_fails_rather_than_lose_its_value(shell):
    ran = shell.run(bind(shell.parts("f() { echo rm /¤; }; export -f f; bash -c f", "dir")))
    assert ran.code != 0
    assert ran.out == ""


@pytest.mark.parametrize(("value", "reason"), [("a\0b", "NUL"), ("\ud800", "cannot encode")])
@pytest.mark.parametrize("binding", ["word", "raw"])
def test_a_value_that_bash_cannot_hold_is_refused(shell, value, reason, binding):
    with pytest.raises(TaskpError, match=reason):
        bind(shell.parts("echo ¤", value, binding=binding))


def test_endless_nesting_is_refused_without_a_traceback(shell):
    with pytest.raises(TaskpError, match="nested too deeply"):
        bind(shell.parts("$(" * 5000 + "echo ¤", "a"))


def test_a_preview_reads_like_a_script_written_by_hand(shell):
    parts = shell.parts(
        "git commit -m ¤ -m \"¤\" ¤\ncat <<'EOF'\n$a ¤\nEOF", "a $b", "a $b", "main"
    )
    assert preview(parts) == "git commit -m 'a $b' -m \"a \\$b\" main\ncat <<'EOF'\n$a main\nEOF"


@pytest.mark.parametrize("binding", ["word", "words", "quote", "raw"])
def test_a_preview_masks_secrets(shell, binding):
    parts = shell.parts("echo ¤ '¤' # ¤", "hunter2", binding=binding, secret=True)
    assert preview(parts) == f"echo {MASK} '{MASK}' # {MASK}"
    assert "hunter2" not in repr(bind(parts))


def test_a_preview_shortens_huge_values_and_shows_control_characters(shell):
    assert len(preview(shell.parts("echo ¤", "a" * 10**6))) < 300
    assert preview(shell.parts("echo ¤", "\x1b[2K\r")) == (
        "_value1=$'\\x1b[2K\\r'\necho \"${_value1?}\""
    )
