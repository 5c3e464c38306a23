"""The tools of agent mode, called by a scripted model that answers at once."""

from harness import Target, row

from taskp.testing import ModelServer, call

FILES = 20_000
SOURCE = "".join(
    f"def handler_{n}(request):\n    return respond(request, {n})\n" for n in range(40)
)
IGNORED = "".join(f"*.ext{n}\ncache{n}/\n/top{n}/**/out\n" for n in range(30))
SKILL = "---\nname: find\ndescription: Search\nmode: agent\ntools: [grep]\n---\n\nFind it.\n"


def search_then_answer(request):
    """The answer is the tool's own result, so that it proves the search."""
    if request.results:
        return request.results[-1]
    return call("grep", pattern=r"needle_\w+\(", path="src")


@row(f"grep over {FILES:,} files", peers=["ts"], target=Target(ratio=0.5), budget=25)
def grep(tool):
    for n in range(FILES):
        tool.write(f"src/p{n // 500}/m{n // 20}/f{n}.py", SOURCE)
    tool.write("src/z/last.py", SOURCE + "needle_found()\n")
    tool.write("src/.gitignore", IGNORED)
    tool.write(".taskp/skills/find/SKILL.md", SKILL)
    with ModelServer() as server:
        server.always = search_then_answer
        tool.write(
            tool.home / ".taskp/config.toml",
            f'[ai]\ndefault_model = "mock/m"\n[ai.providers.mock]\nbase_url = "{server.url}"\n',
        )
        yield lambda: tool.run_skill("find", expect="src/z/last.py:81:needle_found()")
