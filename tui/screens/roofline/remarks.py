"""What the Roofline tab says of what it shows: its first line, and its notes."""

from collections.abc import Iterator, Sequence

from tui.engine.model.roofline import Roofline
from tui.engine.roofline import phrases
from tui.engine.roofline.gables import EXAMPLE
from tui.engine.roofline.placement import usual_roof
from tui.screens.roofline.form import GPU, MIXER, MODEL, Form
from tui.screens.roofline.profiled import Profiled
from tui.screens.roofline.results import Results
from tui.screens.roofline.views import Subject
from tui.views.spans import Paragraph, Span, paragraph
from tui.widgets.line_list import LineList


class Remarks:
    def __init__(self, form: Form, results: Results, profiled: Profiled) -> None:
        self._form, self._results, self._profiled = form, results, profiled
        self.no_gpu = ""  # why there is none
        self.unreadable: Sequence[str] = ()  # why kept results could not be read

    def conclusion(
        self, subject: Subject, shown: Roofline | None, is_measuring: bool
    ) -> Iterator[Span]:
        current = self._results.current
        if self._form.kind == MODEL and subject.model:
            yield phrases.model_verdict(subject.model), ""
        elif current and current.mix:
            yield phrases.mix_verdict(current.mix), ""
        elif shown and (placed := [*self._profiled.conclusion(subject.placed, shown)]):
            yield from placed
        elif current and (usual := usual_roof(current)):
            yield from ((phrases.title(current), "strong"), (f": {phrases.about_roof(usual)}", ""))
        else:
            yield (
                "Measuring…" if is_measuring else "There are no roofs to show yet.",
                "dim",
            )

    def notes(
        self, subject: Subject, shown: Roofline | None, is_measuring: bool, focused: LineList
    ) -> Iterator[Paragraph]:
        form, current = self._form, self._results.current
        current = None if form.kind == MODEL else current
        if problem := form.problem:
            yield paragraph(problem, role="error")
        if form.kind == MODEL and subject.model:
            yield paragraph(phrases.model_verdict(subject.model))
            if form.start is EXAMPLE:
                yield paragraph(
                    "It starts from an example. The mixer measures its inputs.", role="dim"
                )
        elif current and current.mix:
            yield paragraph(phrases.mix_verdict(current.mix))
        if current:
            yield from self._profiled.notes(subject.placed, shown)
        elif form.kind != MODEL:
            yield from self._profiled.notes(subject.placed, None)
        if focused is form and form.cursor:
            yield paragraph(form.field.about, role="dim")
        elif focused is self._results and current:
            yield Paragraph(
                [("Enter overlays it on the others. ", "dim"), (phrases.heading(current), "")]
            )
        if self.no_gpu and (form.kind in (GPU, MIXER) or not self._results.all):
            yield Paragraph(
                [
                    (f"{self.no_gpu} ", "warning"),
                    ("The CPU can be measured, and d offers datasheets.", ""),
                ]
            )
        for caution in phrases.cautions(current, is_measuring) if current else ():
            yield Paragraph([(caution, "warning")])
        yield from (Paragraph([(each, "error")]) for each in self.unreadable)
        if current and not current.mix and (usual := usual_roof(current)):
            yield Paragraph([(phrases.about_roof(usual), "")])
