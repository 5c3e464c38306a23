- name: fails on a bug
  stubs:
    git: {args: "diff origin/main...HEAD", stdout: "+total = price - tax"}
  model: '{"bugs": [{"file": "cart.py", "line": 7, "problem": "tax is subtracted"}]}'
  expect:
    status: failed
    prompt: "+total = price - tax"
    stderr: "cart.py:7: tax is subtracted"

- name: passes a clean review
  stubs:
    git: {stdout: "+total = price + tax"}
  model: '{"bugs": []}'
  expect: {status: success}

- name: fails if the answer does not fit the schema
  stubs:
    git: {stdout: "+total = price + tax"}
  model: [Looks good to me, Really good]
  expect: {status: failed, error: Review}
