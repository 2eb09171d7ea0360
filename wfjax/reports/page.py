"""A report's parts, and the one self-contained page that they make."""

import base64
import dataclasses
import io
from collections.abc import Sequence

import jinja2
from matplotlib.figure import Figure


@dataclasses.dataclass(frozen=True)
class Table:
    """The first row is the header, and the first column names the rows."""

    caption: str
    rows: Sequence[Sequence[str]]


@dataclasses.dataclass(frozen=True)
class Picture:
    caption: str
    png: bytes

    @classmethod
    def of(cls, figure: Figure, caption: str) -> Picture:
        figure.savefig(content := io.BytesIO(), format="png", dpi=120)
        return cls(caption, content.getvalue())

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@dataclasses.dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    tables: Sequence[Table] = ()
    pictures: Sequence[Picture] = ()


def render(
    title: str, subtitle: str, generated: bool, sections: Sequence[Section], settings: Table
) -> bytes:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("wfjax.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        title=title, subtitle=subtitle, generated=generated, sections=sections, settings=settings
    )
    return page.encode()
