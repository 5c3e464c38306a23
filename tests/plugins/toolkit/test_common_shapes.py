"""Toolkits in the shapes that people bring from TASAK, with stand-ins for their programs."""

import shlex


def test_a_personal_toolkit_chains_commands_where_you_are(project, kit):
    kit.stand_ins("compose", "yarn", "bin/ship", "tunnel")
    kit.write(
        """
        header: "Things I run"

        apps_config:
          enabled_apps:
            - up
            - ship
            - tunnel

        # Everything at once
        up:
          name: "Bring it up"
          type: "cmd"
          meta:
            command: "compose start -d && yarn run serve"
        ship:
          name: "Ship it"
          type: "cmd"
          meta:
            command: "./bin/ship preview"
        tunnel:
          type: cmd
          meta:
            command: "tunnel --profile ~/.work/tunnel.conf"
        """,
        project.home / ".tasak/tasak.yaml",
    )
    assert all(project.run(name).code == 0 for name in ("up", "ship", "tunnel"))
    tunnel = f"tunnel --profile {project.home}/.work/tunnel.conf"
    assert kit.calls() == ["compose start -d", "yarn run serve", "ship preview", tunnel]


def test_a_block_of_lines_takes_its_argument_in_the_first(project, kit):
    kit.stand_ins("hg", "yarn")
    kit.write(
        """
        topic:
          type: "cmd"
          meta:
            command: |
              hg branch $1 &&
              yarn install &&
              yarn run seed:all
        """,
        ".tasak/tasak.yaml",
    )
    assert project.run("topic", "fix/login").code == 0
    assert kit.calls() == ["hg branch fix/login", "yarn install", "yarn run seed:all"]


def test_a_refused_approval_keeps_the_only_command_from_its_second_step(project, kit):
    kit.stand_ins("bin/ask", "bin/release")
    kit.write("""
        release:
          type: "curated"
          commands:
            - name: "now"
              description: "Ask, then release"
              backend:
                type: composite
                steps:
                  - type: cmd
                    command: ["./bin/ask"]
                  - type: cmd
                    command: ["./bin/release"]
    """)
    assert project.run("release").code == 0 and kit.calls() == ["ask", "release"]
    kit.program("bin/ask", "exit 3")
    assert project.run("release", "now").code == 3 and kit.calls() == []


def test_docs_and_a_server_resolve_their_paths_from_the_project(project, kit):
    kit.program(kit.bin / "launch", f'touch "$3"; exec {shlex.join(kit.server)}')
    project.write("manual/setup/first.md", "Begin.\n@../end.md\n")
    project.write("manual/end.md", "End.\n")
    kit.write("""
        manual:
          type: docs
          meta:
            directory: "./manual"
            respect_include: true
        store:
          type: mcp
          meta:
            command: "launch store-server --file ./data.db"
    """)
    below = project.root / "manual/setup"
    assert project.run("manual", "setup", "first", cwd=below).out == "Begin.\nEnd.\n"
    assert project.run("store", "count", cwd=below).out == "1\n"
    assert (project.root / "data.db").exists()


def test_a_function_at_home_takes_its_words_in_order(project, kit):
    project.write(
        project.home / ".tasak/plugins/mine.py",
        '''
        def rename(glob: str, old: str, new: str):
            """Rename a word everywhere"""
            import subprocess
            return subprocess.run(["words", glob, old, new], capture_output=True, text=True).stdout
        ''',
    )
    assert project.run("rename", "*.py", "before", "after").out == "[*.py][before][after]\n"
