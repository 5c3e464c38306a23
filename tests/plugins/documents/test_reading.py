"""What in a document is a command, a placeholder or another shell."""

import random

import pytest

import taskp


def fence(text, tag="bash"):
    return f"```{tag}\n{text}\n```\n"


@pytest.mark.parametrize(
    ("tag", "text", "commands"),
    [
        ("console", "$ ls\nrm -rf x\nit's\n$ pwd\n/home", "ls\npwd"),
        ("", "$ a \\\n  --b\nout", "a \\\n  --b"),
        ("text", "$ a |\n> b &&\n> c\nout", "a |\nb &&\nc"),
        ("sh", "$ a \\\n  > file\nout", "a \\\n  > file"),
        ("console", "$ cat <<E\n$ x\nE\n$ b\nout", "cat <<E\n$ x\nE\nb"),
        ("console", "$ cat <<E\n> x\n> E\nx", "cat <<E\nx\nE"),
        ("console", "$ for a in 1; do\n  b\ndone\n1", "for a in 1; do\n  b\ndone"),
        ("console", "$ echo 'a\nb'\na\nb", "echo 'a\nb'"),
        ("console", "$ npm test\n\n> x@1 test\n> node t.js", "npm test"),
        ("console", "$ tool --help\n  Usage\n    $ tool <file>", "tool --help"),
        ("console", "Usage\n  $ tool <file>", None),
        ("sh", "# Install\n(venv) me@box:~/a$ pip list\npip 25", "pip list"),
        ("sh", "> npm install x", "npm install x"),
        ("sh", "$kubectl scale a\nscaled\nme@box$ ls", "kubectl scale a\nls"),
        ("sh", 'kubectl apply -f a\npod "a" created', "kubectl apply -f a"),
        ("sh", "export A=1\n$ ls\nout", "export A=1\nls"),
        ("sh", 'VBoxManage list\nXvfb :9 &\ninfo "a"', 'VBoxManage list\nXvfb :9 &\ninfo "a"'),
        ("zsh", "% ls\na.txt", "ls"),
        ("console", "kubectl edit cm a\n...\nport: 1", "kubectl edit cm a"),
        ("console", "hello world", None),
        ("console", "npm WARN deprecated", None),
        ("shell", "kubectl get pod\n\nNAME   READY\nweb    1/1", "kubectl get pod"),
        ("bash", 'curl x\n{\n  "a": 1\n}\n\nls', "curl x\n\nls"),
        ("bash", "echo hi\n# Output:\nhi", "echo hi"),
        ("bash", "# Why\n{\n  A=1\n}\ngreet world", "# Why\n{\n  A=1\n}\ngreet world"),
        ("bash", "cat <<E\n$ x\nName: y\nE", "cat <<E\n$ x\nName: y\nE"),
        ("bash", "FROM node:20", None),
        ("", "make", None),
        ("yaml", "a: b", None),
    ],
)
def test_only_commands_are_planned(read, tag, text, commands):
    assert read(fence(text, tag))[1] == ([f"{commands}\n"] if commands else [])


def test_prose_and_other_fences_tell_output_from_commands(read):
    assert read("You should see:\n" + fence("hello world"))[1] == []
    assert read("Print the result:\n" + fence("show -a"))[1] == ["show -a\n"]
    skill, scripts = read(fence("$ ls", "console") + fence("touch x", "console"))
    assert scripts == ["ls\n"] and "line 5 is treated as sample output" in skill.problems[0].message


def test_no_output_is_ever_planned_after_a_prompt(read):
    pick = random.Random(1).choice
    commands = ["ls -l", "a \\\n b", "cat <<E\nx\nE", "a |\n b", "if a; then\n b\nfi", "e 'a\nb'"]
    outputs = ["rm x", "it's", "", "E", "a \\", "(", "# x", '"', "  $ x", "cat <<E", "fi"]
    for _ in range(150):
        typed = [pick(commands) for _ in range(3)]
        text = "\n".join(f"$ {each}\n{pick(outputs)}\n{pick(outputs)}" for each in typed)
        assert read(fence(text, "console"))[1] == ["\n".join([*typed, ""])], text


def test_no_text_crashes_the_reader(project, read):
    pick = random.Random(2).choice
    bits = ["\n```sh\n", "\n```\n", "\n$ ", "\n> ", "\n# ", "\n", " ", "ls", "ssh a", "exit", "<a>"]
    bits += [
        "<<E",
        "E",
        "'",
        '"',
        "$(",
        ")",
        "{{",
        "}}",
        "{",
        "\\",
        "$A",
        "|",
        "- ",
        "\n---\n",
        "%",
    ]
    for _ in range(300):
        skill, scripts = read("```sh\n" + "".join(pick(bits) for _ in range(25)) + "\n```\n")
        if scripts:
            assert len(taskp.plan_skill(project.workspace().uncached(), skill)) == len(scripts)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("kubectl -n <namespace> logs <pod-name> <POD_NAME>", "namespace pod_name"),
        ("A='<value of label>'; cp <src> <dir>/a-<n>.txt", "value_of_label src dir n"),
        ('curl "https://<host>:<port>/v<n>" --title "<title>"', "host port n title"),
        ("sort <in >out; sort <in>out; sort <in 2>err; sort <a.txt>/tmp/b; diff <(a) <(b)", ""),
        ("cat <<EOF >x\n<note>\n<b>a</b><br>\nEOF", ""),
        ("cat <<'E'\nname: <app>\nsee <pod>, <other>\nE\nlogs <pod>", "app pod"),
        ("echo '<x>a</x> <br> List<String> Ann <a@b.org>'; grep '(?P<n>a) \\<w\\>' # <why>", ""),
        ("echo $A ${B} \"$C\" '$D' \\$E ${F:-x} $lower $HOME $RANDOM $1", "a b c"),
        ("A=1; for B in x; do read -r C; done; export D=$D:x; echo $A $B $C", ""),
        ('A=1 run "$A"; [ -z "$B" ] && echo $B; export C=$C', "a c"),
        ("cat <<E\n$A\nE\ncat <<'E'\n$B\nE", "a"),
    ],
)
def test_placeholders_and_unset_variables_are_inputs(read, text, names):
    assert [spec.name for spec in read(fence(text))[0].inputs] == names.split()


OPENERS = """ssh host; ssh -i key -p 22 me@<host>; ssh -t host sudo -i; sudo -i; sudo -u app -s
sudo su -; su - root; bash; exec $SHELL -l
kubectl exec -it pod -- sh; docker exec -it c /bin/bash; vagrant ssh
docker run --rm -it ubuntu:24.04; oc debug node/a; oc rsh -n a pod; chroot /host; poetry shell"""
OTHERS = """ssh host uptime; ssh -N -L 1:a:2 host; ssh host < script; ssh-keygen; sudo -u app ls -i
su -c ls; bash a.sh; curl x | sh; sh -c ls; kubectl exec pod -- ls; docker exec c sh -c ls
docker run -d ubuntu sh; echo ssh host; vagrant ssh -c ls; command -v bash; f() { ssh host\t}"""


def test_commands_that_open_another_shell(read):
    for lines, opens in ((OPENERS, True), (OTHERS, False)):
        for command in lines.replace("\n", "; ").split("; "):
            skill, _ = read(fence(command.replace("\t", "\n")) + fence("ls"))
            assert bool(skill.settings["document"][-1]["shell"]) == opens, command


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_a_bom_and_other_line_ends_change_nothing(read, ending):
    text = "---\ntitle: [\n---\n1. Go:\n\n   ```Console\n   $ a \\\n     b\n   out\n   ```\n"
    assert read("\ufeff" + text.replace("\n", ending))[1] == read(text)[1] == ["a \\\n  b\n"]


def test_quoted_commented_and_unclosed_fences_do_not_run(read):
    skill, scripts = read(f"> ```sh\n> a\n> ```\n\n<!--\n{fence('b')}-->\n\n{fence('c')}```sh\nd\n")
    assert scripts == ["c\n"] and "line 14 is never closed" in skill.problems[0].message


@pytest.mark.parametrize(
    ("prose", "is_output"),
    [
        ("Output:", True),
        ("**Example output**", True),
        ("The output is similar to this:", True),
        ("You should see something like the following:", True),
        ("It prints:", True),
        ("Check the output:", False),
        ("You should see three pods:", False),
        ("To get output like this, run:", False),
        ("List the outputs:", False),
        ("## Output", False),
    ],
)
def test_announced_output_is_no_command_even_if_it_looks_like_one(read, prose, is_output):
    scripts = read(fence("make") + f"\n{prose}\n\n" + fence("rm -f a.o"))[1]
    assert scripts == ["make\n"] + ["rm -f a.o\n"] * (not is_output)
