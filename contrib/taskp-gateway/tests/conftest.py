import pytest

# Counts its calls in a file beside it, and prints the format in its argument with that count.
ISSUER = """
#!/bin/sh
echo >> calls
printf "$1" $(wc -l < calls)
"""


@pytest.fixture
def configure(project, model):
    """Makes the scripted model a gateway, in the config of `at`."""

    def write(output="secret-token-%s", *, policy="", at=project.home):
        project.write(at / "issue", ISSUER).chmod(0o755)
        project.config(
            f'[ai]\ndefault_model = "gateway/m"\n[gateway]\nurl = "{model.url}"\n'
            f"token_command = ['./issue', '{output}']\n[gateway.policy]\n{policy}\n",
            at=at,
        )

    model.always = "Done."
    project.skill("ask", "---\nmode: agent\n---\nHello.\n", at=project.home)
    return write
