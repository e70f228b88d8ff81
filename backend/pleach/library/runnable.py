"""What a graph and an agent have in common: each compiles to a workflow, and runs as one."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Generic, Unpack

from pleach.graph.compiler.compile import CompiledGraph, compile_graph
from pleach.graph.diagnostics import Diagnostic, InvalidGraph, Location, Source
from pleach.graph.pictures.picture import Picture
from pleach.graph.state import Values
from pleach.library.build import Build
from pleach.library.choices import Starting, handle_for, options_from
from pleach.library.drawable import Drawable
from pleach.library.in_process import blocking, host
from pleach.library.introspection.source_locations import SourceLine, caller, origin
from pleach.library.introspection.state_class import S
from pleach.library.result import Result
from pleach.reports.pictures import file_picture
from pleach.runs import start
from pleach.steps import program
from pleach.store.request import Script


@dataclass
class Definition:
    """A workflow, with the place in the program that each part of it comes from."""

    data: dict[str, Any]
    places: dict[Location, SourceLine] = field(default_factory=dict)
    writes: dict[Location, list[str]] = field(default_factory=dict)


class Runnable(Drawable, Generic[S]):
    """The base of graphs, agents and routers, which validates and runs them."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._place, self._origin = caller(), origin()
        program.offer(name, lambda: self._built().program)

    def validate(self) -> list[Diagnostic]:
        """Raises `InvalidGraph` with every problem at once, and otherwise gives the warnings."""
        return list(self._compile(Build()).warnings)

    def run(
        self,
        text: str = "",
        inputs: Mapping[str, Any] | S | None = None,
        **choices: Unpack[Starting],
    ) -> Result[S]:
        """Until it finishes, fails, pauses or waits for a person."""
        program.stop_if_importing()
        return blocking(self.arun(text, inputs, **choices))

    async def arun(
        self,
        text: str = "",
        inputs: Mapping[str, Any] | S | None = None,
        **choices: Unpack[Starting],
    ) -> Result[S]:
        return await self._start(text, inputs, choices)

    def run_until(
        self,
        predicate: Callable[[S], object],
        text: str = "",
        inputs: Mapping[str, Any] | S | None = None,
        **choices: Unpack[Starting],
    ) -> Result[S]:
        """Pauses after the first step that leaves the state so that the predicate holds."""
        choices["until"] = predicate
        return self.run(text, inputs, **choices)

    @abstractmethod
    def _define(self, build: Build) -> Definition: ...

    @abstractmethod
    def _starting(self, inputs: Mapping[str, Any] | S | None) -> Values: ...

    @abstractmethod
    def _typed(self, values: Values) -> S: ...

    def _as_node(self, build: Build) -> dict[str, Any]:
        """Its definition as a node of another graph, without the id."""
        return {"type": "subworkflow", "workflow": self._compile(build).graph.as_written()}

    async def _start(
        self, text: str, inputs: Mapping[str, Any] | S | None, choices: Starting, **asked: Any
    ) -> Result[S]:
        """`asked` are further fields of the run's request."""
        program.stop_if_importing()
        if not isinstance(text, str):
            raise TypeError("the first argument is the run's text; give the state as `inputs=`")
        build = Build()
        compiled, values = self._compile(build), self._starting(inputs)
        for each in compiled.warnings:
            said = f"{each.message}; {each.hint} [{each.code}]"
            warnings.warn_explicit(said, UserWarning, each.file or "", each.line or 0)
        options = options_from(choices, Starting, build)
        handle = handle_for(choices.get("project", "."))
        file, script = self._origin.file, Script(self.name, self._origin.module, build.sources)
        own = {"script": script, "file": self.name, "code": _hashes(script)}
        options = replace(options, asked=options.asked | own | asked)
        opening = start.from_file(handle, file, compiled, text, values, options)
        active = await host(handle, opening, build.program, self._typed, choices)
        return Result(handle, active, build, self._typed)

    def _built(self) -> Build:
        self._compile(build := Build())
        return build

    def _compile(self, build: Build) -> CompiledGraph:
        written = self._define(build)
        # A source has one file and a program has many, so a line here is an index of `places`.
        places = [self._place, *written.places.values()]
        lines = {at: (index, 0) for index, at in enumerate(written.places, start=1)}
        source = Source(written.data, str(self._origin.file), lines, writes=written.writes)

        def placed(found: Diagnostic) -> Diagnostic:
            if found.file != source.file:  # It is in a workflow file that a node names.
                return found
            place = places[found.line or 0]
            return replace(found, file=place.file, line=place.line, column=None)

        try:
            compiled = compile_graph(source)
        except InvalidGraph as invalid:
            raise InvalidGraph([*map(placed, invalid.diagnostics)]) from None
        return replace(compiled, warnings=tuple(map(placed, compiled.warnings)))

    def _picture(self) -> Picture:
        return file_picture(Path(self.name), self._compile(Build()))


def _hashes(script: Script) -> dict[str, str]:
    """Hashes whole files, since a function calls others beside it; in a notebook, its text."""
    texts: dict[str, bytes] = {}
    for source in script.sources.values():
        texts[source.file] = texts.get(source.file, b"") + source.text.encode(errors="replace")
    for file in texts:
        with suppress(OSError):
            texts[file] = Path(file).read_bytes()
    return {file: sha256(text).hexdigest() for file, text in texts.items()}
