- name: sends the staged diff, and lets the model read the file
  inputs: {focus: rounding}
  files: {price.py: "def total(cents): return cents / 100"}
  stubs:
    git:
      - {args: "diff --cached --quiet", exit: 1}
      - {args: "diff --cached *", stdout: "+++ b/price.py"}
  model:
    - {tool: read, args: {path: price.py}}
    - No blockers.
  expect:
    prompt: ["+++ b/price.py", "closely at this: rounding", "cents / 100"]
    stdout: {equals: No blockers.}

- name: asks no model when nothing is staged
  stubs:
    git: {args: "diff --cached --quiet"}
  expect:
    status: failed
    stderr: Nothing is staged.
