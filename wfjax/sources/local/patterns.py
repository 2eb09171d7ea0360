"""File name patterns with `{date:FORMAT}` and `*`."""

import datetime
import pathlib
import re

from wfjax.errors import UserError, choose
from wfjax.geo.period import Date

_DATE_FIELD = re.compile(r"\{date(?::([^}]*))?\}")
_DIRECTIVES = {
    "%Y": r"\d{4}",
    "%y": r"\d{2}",
    "%m": r"\d{1,2}",
    "%b": r"[a-z]{3}",
    "%B": r"[a-z]+",
    "%d": r"\d{1,2}",
    "%j": r"\d{1,3}",
    "%H": r"\d{2}",
    "%M": r"\d{2}",
    "%S": r"\d{2}",
}
# Files that GDAL and operating systems leave beside rasters.
_SIDECARS = (".aux.xml", ".ovr", ".msk", ".tfw", ".prj", ".hdr")


def find_files(folder: pathlib.Path, pattern: str) -> dict[pathlib.Path, Date | None]:
    """The files that match in any letter case, each with the date in its name, if there is one."""
    pattern = pattern.replace("\\", "/")
    wild = re.search(r"\{date|\*|$", pattern)
    assert wild is not None
    fixed, slash, _ = pattern[: wild.start()].rpartition("/")
    root, tail = folder / (fixed + slash), pattern[len(fixed + slash) :]
    expression = re.compile(_as_regex(tail), re.IGNORECASE)
    found = {}
    for path in sorted(root.glob("/".join("*" * (tail.count("/") + 1)))):
        match = expression.fullmatch(path.relative_to(root).as_posix())
        if match and not path.name.startswith(".") and not path.name.lower().endswith(_SIDECARS):
            found[path] = _date(match.groupdict(), path)
    return found


def _as_regex(pattern: str) -> str:
    seen: set[str] = set()

    def directive(match: re.Match[str]) -> str:
        text = choose(_DIRECTIVES, match[0], f"date code in {pattern!r}:")
        letter = match[0][1]
        group = f"(?P={letter})" if letter in seen else f"(?P<{letter}>{text})"
        seen.add(letter)
        return group

    pieces = _DATE_FIELD.split(pattern)
    pieces[::2] = [re.escape(text).replace(r"\*", "[^/]*") for text in pieces[::2]]
    pieces[1::2] = [re.sub("%.", directive, re.escape(form or "%Y-%m-%d")) for form in pieces[1::2]]
    if seen and not seen & {"Y", "y"}:
        raise UserError(f"The date in {pattern!r} has no year. Add %Y where the names have it.")
    return "".join(pieces)


def _date(fields: dict[str, str], path: pathlib.Path) -> Date | None:
    if not fields:
        return None
    form = " ".join(f"%{letter}" for letter in fields)
    try:
        return datetime.datetime.strptime(" ".join(fields.values()), form).date()
    except ValueError:
        raise UserError(
            f"The name of {path} is not a real date when read as {form}. "
            "Correct the name, or the order of the codes in `files`."
        ) from None
