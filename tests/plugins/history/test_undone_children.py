"""A child's undo acts where the child did, and its commit keeps counting."""


def test_a_childs_undo_gets_the_variables_that_its_parent_gave_it(book):
    book.write("true", ("undo", "printenv TENANT >>marks"), name="child")
    book.write("export TENANT=main", "for t in x y; do TENANT=$t taskp run child; done", "false")
    book.fail()
    assert book.marks == ["y", "x"]


def test_a_childs_commit_counts_when_its_step_starts_over(project, book):
    book.write("test ! -e done", ("commit", "touch done"), name="child")
    book.write("echo did >>marks", ("undo", "echo undid >>marks"), "taskp run child", "false")
    book.fail()
    assert project.run("resume", "--from", "2").code == 1
    assert book.marks == ["did"]


def test_a_capture_with_a_secret_name_is_masked_in_a_later_title(project, book):
    project.write("vault", "tok-s3cr3t-1")
    book.write(("capture=api_token", "cat vault"), "test {{api_token}} = x")
    assert "test ******** = x" in book.fail().err
