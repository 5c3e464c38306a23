- name: sends my commits and what blocks me
  inputs: {since: last friday, blockers: a slow review}
  stubs:
    git:
      - {args: "config user.email", stdout: ada@example.com}
      - {args: "log *", stdout: "main: Fix the parser"}
      - {args: "status *", stdout: "## faster-search"}
  model: ["I fixed the parser."]
  expect:
    calls: "git log * --since=last friday * --author=<ada@example.com> *"
    prompt: [Fix the parser, faster-search, "**Blocked**: a slow review"]
    stdout: I fixed the parser.
