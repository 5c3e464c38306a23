- &release
  name: stops before publishing, and a resume finishes
  inputs: {version: 1.4.0}
  files: {docs/index.md: Welcome}
  stubs:
    git: {args: "log *", stdout: "- Fix the parser"}
  expect:
    status: stopped
    stdout: [Version 1.4.0, "- Fix the parser"]
  resume:
    approve: [publish]
    expect:
      stdout: [docs-1.4.0.tar.gz, NOTES.md, "Hello, users of 1.4.0!"]
      stderr: the registry is busy
      never: "git *"

- <<: *release
  name: publishes nothing if the model's notes lack the version
  inputs: {version: 1.4.0, draft: true}
  approve: true
  model: ["A fine release."]
  expect:
    status: failed
    error: Check the notes
    prompt: [version 1.4.0, "- Fix the parser"]
    stdout: {lacks: docs-1.4.0.tar.gz}
  resume: []

- name: refuses what is not a version
  inputs: {version: latest}
  stubs:
    git: {}
  expect:
    error: version
    calls: []
