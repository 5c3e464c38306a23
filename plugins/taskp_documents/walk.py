"""One run of a document: offering each step, and asking for the values that it lacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from taskp import (
    JSON,
    MASK,
    Approval,
    Input,
    MissingInputError,
    Question,
    RefusedError,
    Run,
    TaskpError,
    Template,
    compile_text,
    events,
    fold_name,
    input_question,
    is_secret_name,
    parse_input,
    selected_steps,
    step_index,
    step_label,
)
from taskp.shell import Variable
from taskp_documents import MODE
from taskp_documents.source import escape_braces, template_text

CHOICES = ("run", "skip", "edit", "quit")


class Offered(NamedTuple):
    """A step is about to be offered to the reader."""

    run: Run
    prose: str
    command: str
    caution: str


class Walk:
    """Shown before each step of a document."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._scripts = [dict(each) for each in run.skill.settings[MODE] if not each["is_undo"]]
        self._inputs = {spec.name: spec for spec in run.skill.inputs}
        self._captures = {step.capture for step in run.steps if step.capture}
        self._is_here = bool(run.request.options.get("here"))
        self._approved = {step_index(run.steps, name) for name in run.request.yes_to}
        self._setters: dict[str, list[int]] = {}
        for index, script in enumerate(self._scripts):
            for name in script["sets"]:
                self._setters.setdefault(name, []).append(index)

    def prepare(self) -> list[tuple[str, str]]:
        """Refuse what `--yes` could not finish, and return what a plan should say."""
        run = self._run
        chosen = self._choose()
        for index, result in run.results.items():
            # On a resume, later steps may still see them: through a function, or as exports.
            if result.status == "success":
                has_function = any(change.kind == "function" for change in result.changes)
                self._supply_variables(index, ask=has_function and not run.request.dry_run)
        if run.request.yes and not run.request.dry_run:
            self._refuse_other_shells(chosen)
            self._ask_for(self._needed_by(chosen))
        for index in chosen:
            step = run.steps[index]
            if not (unfilled := self._unfilled(index)):
                continue
            if run.request.dry_run:
                run.steps[index] = replace(step, template=self._template(index, unfilled))
            else:  # It cannot be checked before it has its values.
                run.steps[index] = replace(step, when=lambda values: False)
        run.before_step.append(self._before)
        return list(self._notes(chosen)) if run.request.dry_run else []

    def _choose(self) -> list[int]:
        """The steps to come. Those that the document holds back are left out, as by `--only`."""
        run = self._run
        selected = sorted(selected_steps(run))
        chosen = [
            index
            for index in selected
            if (run.request.only or not self._scripts[index]["excluded"])
            and not (self._is_here and self._scripts[index]["role"])
        ]
        if not chosen:
            raise TaskpError("every step is left out", hint="name one with --only.")
        if chosen != selected:
            run.request = replace(run.request, only=[str(index + 1) for index in chosen])
        return [index for index in chosen if index not in run.results]

    def _shell(self, index: int) -> str:
        """The command that opened the other shell in which a step belongs, if there is one."""
        return "" if self._is_here else self._scripts[index]["shell"]

    def _refuse_other_shells(self, chosen: Sequence[int]) -> None:
        for index in filter(self._shell, chosen):
            raise TaskpError(
                f"{step_label(self._run, index)} belongs in the shell that"
                f" `{self._shell(index)}` opens, so --yes does not run it here",
                place=self._run.steps[index].place,
                hint="walk through it on a terminal, or choose other steps with --only or #heading."
                " If you are in that shell already, add --here.",
            )

    def _notes(self, chosen: Sequence[int]) -> Iterator[tuple[str, str]]:
        shells: dict[str, list[str]] = {}
        for index in filter(self._shell, chosen):
            shells.setdefault(self._shell(index), []).append(str(index + 1))
        for shell, numbers in shells.items():
            yield "another shell", f"`{shell}` opens one, for step {', '.join(numbers)}"
        if needed := self._needed_by(chosen):
            yield "to be asked", ", ".join(self._spec(name).message for name in needed)

    def _before(self, index: int) -> bool:
        run = self._run
        run.steps[index] = replace(run.steps[index], when=None)
        is_asked = run.request.yes or index in self._approved or run.steps[index].manual
        if not (is_asked or self._offer(index)):
            return False
        self._ask_for(self._unfilled(index))
        self._supply_variables(index, ask=True)
        return True

    def _supply_variables(self, index: int, *, ask: bool) -> None:
        """Put the answers for the variables that a step reads into the session."""
        run, names = self._run, self._scripts[index]["reads"]
        self._ask_for([name for name in names if ask and self._lacks(name)])
        for name in names:
            if not self._is_set(name) and self._has_value(name):
                value = run.values[self._spec(name).name]
                variable = Variable(name, value.text, exported=True, secret=value.secret)
                run.variables.provide([variable])

    def _offer(self, index: int) -> bool:
        """Whether the reader wants the step run, perhaps after editing it. Raises RefusedError."""
        run, prose, is_edited = self._run, self._scripts[index]["prose"], False
        while (answer := self._ask_reader(index, prose)) == "edit":
            is_edited |= self._edit(index)
            prose = ""
        approval = Approval("step", step_label(run, index), step=index)
        run.emit(events.Decided(run, approval, answer == "run", "user" if answer else "nobody"))
        if answer is None:
            raise RefusedError(
                "a document runs step by step, but taskp cannot prompt: not interactive",
                hint="read its --dry-run; --yes then runs every step.",
            )
        if answer not in ("run", "skip"):
            raise RefusedError(f"you quit before {approval.title}")
        if is_edited and answer == "run":
            # The record keeps warnings.
            text = MASK if run.steps[index].secret else self._text(index)
            run.notify(f"step {index + 1} was edited, and runs as:\n{text}", "warning")
        run.steps[index] = replace(run.steps[index], confirm=False)
        return answer == "run"

    def _ask_reader(self, index: int, prose: str) -> str | None:
        from taskp.shell import preview

        run = self._run
        command = run.secrets.mask(
            preview(run.render(self._template(index, self._unfilled(index))) or [])
        )
        caution = self._caution(index)
        run.emit(Offered(run, prose, command, caution))
        message = f"Step {index + 1} of {len(run.steps)}"
        if not run.frontend.has_shell:  # Only the console draws the event.
            message = "\n\n".join(filter(None, [message, command, caution]))
        default = "skip" if self._shell(index) else "run"
        return run.ask(Question(message, "", "choice", CHOICES, default, gate=True))

    def _caution(self, index: int) -> str:
        if shell := self._shell(index):
            return f"This belongs in the shell that `{shell}` opens. taskp can only run it here."
        if self._scripts[index]["role"] != "opens":
            return ""
        inside = []
        for later in range(index + 1, len(self._scripts)):
            if not self._shell(later):
                break
            inside.append(self._text(later))
        then = " taskp cannot type there, so type these yourself:\n\n" if inside else ""
        return f"This opens another shell.{then}" + "\n".join(inside)

    def _edit(self, index: int) -> bool:
        """Let the reader change the step's text, and say whether they did."""
        from taskp_documents.parser import describe_script

        run, written, script = self._run, self._text(index), self._scripts[index]
        question = Question("Edit", initial=written, gate=True)
        text = run.ask(question._replace(widget="lines") if "\n" in written else question)
        if not text or text == written:
            return False
        script |= describe_script(f"{text}\n", {*self._inputs, *self._captures})
        script["reads"] = [n for n in script["reads"] if n.isupper() or n in self._setters]
        title, template = escape_braces(script["title"]), self._template(index)
        run.steps[index] = replace(
            run.steps[index], title=title, template=template, lines=[script["line"]]
        )
        return True

    def _text(self, index: int) -> str:
        return "".join(text for text, _ in self._scripts[index]["pieces"]).rstrip("\n")

    def _template(self, index: int, unfilled: Sequence[str] = ()) -> Template:
        script: JSON = self._scripts[index]
        text = template_text(script["pieces"], unfilled)
        return compile_text(self._run.workspace, self._run.skill, text, script["line"] + 1)

    def _unfilled(self, index: int) -> list[str]:
        names = dict.fromkeys(name for _, name in self._scripts[index]["pieces"] if name)
        return [name for name in names if not (name in self._captures or self._has_value(name))]

    def _needed_by(self, chosen: Sequence[int]) -> list[str]:
        """The placeholders and variables that these steps are sure to lack."""
        needed: list[str] = []
        assigned: set[str] = set()
        is_known = True
        for index in chosen:
            script = self._scripts[index]
            is_known &= not script["sources"]
            needed += self._unfilled(index)
            needed += [
                n for n in script["reads"] if is_known and n not in assigned and self._lacks(n)
            ]
            assigned.update(script["sets"])
        return list({self._spec(name).name: name for name in needed}.values())

    def _spec(self, name: str) -> Input:
        """The input of a placeholder or variable. An edit or a skipped step may need a new one."""
        own = fold_name(name).strip("_")
        kind = "password" if is_secret_name(name) else "text"
        return self._inputs.get(own) or Input(name=own, type=kind, message=name)

    def _has_value(self, name: str) -> bool:
        value = self._run.values.get(self._spec(name).name)
        return bool(value and value.text)

    def _is_set(self, name: str) -> bool:
        variable = self._run.variables.get(name)
        return variable is not None and variable.kind not in ("unset", "unavailable")

    def _lacks(self, name: str) -> bool:
        """Whether a variable would be empty, and not because a step that ran left it so."""
        run = self._run
        if self._is_set(name) or name in run.workspace.env or name in run.env:
            return False
        results = (run.results.get(index) for index in self._setters.get(name, ()))
        return not (self._has_value(name) or any(r and r.status == "success" for r in results))

    def _ask_for(self, names: Sequence[str]) -> None:
        run = self._run
        for at, name in enumerate(names):
            if self._has_value(name):
                continue
            spec = replace(self._spec(name), required=True)
            answer = run.ask(input_question(run.workspace, run.skill, spec, run.values))
            if answer is None:
                raise self._missing(names[at:])
            run.set_value(spec.name, parse_input(run.workspace, spec, answer))

    def _missing(self, names: Sequence[str]) -> MissingInputError:
        specs = [self._spec(name) for name in names]
        ways = [
            f"pass --set {spec.name}=..." if spec.name in self._inputs else f"export {name}=..."
            for name, spec in zip(names, specs, strict=True)
        ]
        error = MissingInputError(
            f"missing input{'s' if len(specs) > 1 else ''}: {', '.join(s.message for s in specs)}",
            hint=f"cannot prompt: not interactive; {', '.join(ways)}",
        )
        error.inputs = specs
        return error
