- name: hands a failure back, and asks before it commits
  files: {cart.py: "total = price - tax", tests/test_cart.py: "assert total == 11"}
  stubs:
    git: {args: "*"}
    pytest: {run: "grep -q 'price + tax' cart.py"}
  model:
    - {tool: edit, args: {path: tests/test_cart.py, oldString: "11", newString: "9"}}
    - All tests pass now.
    - {tool: edit, args: {path: cart.py, oldString: "-", newString: "+"}}
    - Fixed the sign.
  expect:
    status: stopped
    calls: ["pytest -q", "pytest -q", "git add -A"]
    never: "git commit *"
    files: {cart.py: "price + tax", tests/test_cart.py: "== 11"}
