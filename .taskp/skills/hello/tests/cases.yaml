- name: greets the world by default
  expect:
    stdout: {equals: "Hello, world!"}

- name: treats the name as text
  inputs: {who: "$(touch made)"}
  expect:
    stdout: {equals: "Hello, $(touch made)!"}
    files: {made: {exists: false}}
