"""config.toml."""

from dataclasses import dataclass

import pytest

from taskp import ConfigKey, TaskpError, hookimpl

CLEAN = '[cli]\ncommand_timeout_ms = 500\n\n[hooks]\non_success = "true"\n'


@dataclass
class Server:
    url: str
    port: int = 80


class Acme:
    @hookimpl
    def taskp_settings(self):
        yield ConfigKey(name="acme.merged", type=dict[str, Server], description="")
        yield ConfigKey(
            name="acme.whole", type=dict[str, Server], description="", whole_entries=True
        )


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("cli", "CLI").replace("command_timeout_ms", "Command-Timeout-MS"),
        CLEAN.replace("500", '"500"'),
        'cli = { command_timeout_ms = 500 }\nhooks.on_success = "true"',
    ],
)
def test_every_spelling_reads_like_the_clean_file(project, content):
    project.config(content.encode())
    config = project.workspace().config
    assert (config["cli.command_timeout_ms"], config["hooks.on_success"]) == (500, "true")


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        (CLEAN.replace("[hooks]", "[hooks"), 4, "invalid TOML: Expected ']'"),
        (CLEAN.replace('"true"', "“true”"), 5, "invalid TOML: Invalid value"),
        (CLEAN.replace("[hooks]", "[hoks]"), 4, 'unknown key "hoks"'),
        (CLEAN.replace("on_success", "before"), 5, 'unknown key "hooks.before"'),
        (CLEAN.replace("500", "-1"), 2, "cli.command_timeout_ms must be a duration such as"),
        (CLEAN.replace('"true"', "true"), 5, "hooks.on_success must be text, not true"),
        (CLEAN.replace("= 500", "=\xa0500"), 2, "this line contains a no-break space"),
        ("cli = 3", 1, "cli must be a table"),
        ("a = " + "[" * 100_000, 1, "invalid TOML"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_fault_is_an_error_with_its_line(project, content, line, message):
    project.config(content)
    with pytest.raises(TaskpError) as caught:
        project.workspace().config["isolate"]
    assert (caught.value.code, caught.value.place.line) == (4, line)
    assert caught.value.message.startswith(message)


@pytest.mark.parametrize("words", [["list"], ["run", "s"], ["check"], ["show", "s"]])
def test_a_broken_config_is_never_ignored(project, words):
    project.skill("s", "```sh\ntrue\n```")
    project.config(CLEAN.encode("utf-16"), at=project.home)
    outcome = project.run(*words)
    assert (
        outcome.code == 4 and "config.toml is not UTF-8 text; it looks like UTF-16" in outcome.err
    )


@pytest.mark.parametrize(
    "line", ['api_key = "sk-live-12345"', 'header = {Authorization = "Bearer sk-live-12345"}']
)
def test_a_key_in_a_faulty_line_is_not_quoted(project, line):
    project.config(f"[ai.providers.mine]\n{line}\n")
    outcome = project.run("list")
    assert outcome.code == 4 and f"2 | {line.replace('sk-live-12345', '...')}" in outcome.err
    assert "sk-live" not in outcome.err


def test_tables_merge_by_field_unless_entries_are_whole(project):
    tables = "[acme.merged.a]\n{0}\n[acme.whole.a]\n{1}\n"
    project.config(tables.format('url = "far"\nport = 1', 'url = "far"\nport = 1'), at=project.home)
    project.config(tables.format("port = 2", 'url = "near"'))
    config = project.workspace(plugins={"acme": Acme()}).config
    assert config["acme.merged"] == {"a": {"url": "far", "port": 2}}
    assert config["acme.whole"] == {"a": {"url": "near"}}


def test_a_key_that_no_file_gives_is_missed(project):
    project.config("# A comment.\n[acme.merged.a]\nport = 2\n")
    with pytest.raises(TaskpError) as caught:
        project.workspace(plugins={"acme": Acme()}).config["acme.merged"]
    assert (caught.value.message, caught.value.place.line) == (
        'acme.merged.a needs the key "url"',
        2,
    )


def test_an_example_can_be_pasted_below_what_setup_wrote_and_a_second_is_told_where_to_go(project):
    project.run("setup")
    written = (project.root / ".taskp/config.toml").read_text()
    project.config(written + CLEAN)
    assert project.workspace().config["hooks.on_success"] == "true"
    project.config(f'{written}{CLEAN}[hooks]\non_failure = "true"\n')
    outcome = project.run("list")
    assert outcome.code == 4 and "move these keys there" in outcome.err
