- name: plans in TODO.md, and leaves a blocked item open
  inputs: {goal: Publish the notes}
  stubs:
    make: {args: publish, exit: 2, stderr: no credentials}
  model:
    - {tool: todo, args: {action: add, section: Notes, items: [Write them, Publish them]}}
    - {tool: write, args: {path: NOTES.md, content: "Version 2"}}
    - {tool: todo, args: {action: tick, numbers: [1]}}
    - {tool: bash, args: {command: make publish}}
    - Publishing needs credentials.
  expect:
    calls: make publish
    prompt: ["The goal: Publish the notes", no credentials]
    files:
      NOTES.md: Version 2
      TODO.md: ["[x] Write them", "[ ] Publish them"]
