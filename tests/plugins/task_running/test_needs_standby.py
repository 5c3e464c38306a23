import psutil


def test_a_bash_that_waited_since_the_need_before_sees_what_a_new_one_would(skills):
    shown = 'echo "$TASKP_SKILL_NAME ${TASKP_INPUT_TARGET-none} ${A-none}"'
    heads = {1: "inputs: [{name: target, default: app}]", 4: "env: {A: own}"}
    for number in range(7):
        skills.add(f"n{number}", heads.get(number, ""), shown)
    skills.add("last", "", "false")
    skills.add("top", "needs: [n0, n1, n2, n3, n4, n5, n6, last]", "echo never")
    children = psutil.Process().children()
    assert skills.run("top").output.splitlines() == [
        f"n{n} {'app' if n == 1 else 'none'} {'own' if n == 4 else 'none'}" for n in range(7)
    ]
    assert psutil.Process().children() == children
