"""Conversions from the units that providers use to the catalogue's."""

import math
import re

from wfjax.errors import UserError

# For each catalogue unit: spellings of other units, and the scale and offset that convert them.
_CONVERSIONS = {
    "degC": {
        "degc c celsius degreec degreesc degreecelsius degreescelsius": (1.0, 0.0),
        "k kelvin degk degreesk degreeskelvin": (1.0, -273.15),
        "degf f fahrenheit degreesf degreesfahrenheit": (5 / 9, -160 / 9),
    },
    "m": {"m metre metres meter meters": (1.0, 0.0), "ft foot feet": (0.3048, 0.0)},
    "km": {"km kilometres kilometers": (1.0, 0.0), "m metres meters": (0.001, 0.0)},
    "hPa": {"hpa mbar": (1.0, 0.0), "pa": (0.01, 0.0), "kpa": (10.0, 0.0)},
    "mm/day": {
        "mm/day mm mm/d mmday-1 mmd-1 kg/m2 kgm-2": (1.0, 0.0),
        "m m/day": (1000.0, 0.0),
        "in inch inches": (25.4, 0.0),
        "kg/m2/s kgm-2s-1 mm/s": (86_400.0, 0.0),
    },
    "kg/kg": {"kg/kg kgkg-1 1 massfraction": (1.0, 0.0), "g/kg gkg-1": (0.001, 0.0)},
    "m/s": {
        "m/s ms-1": (1.0, 0.0),
        "km/h kmh-1 kph": (1 / 3.6, 0.0),
        "mph": (0.44704, 0.0),
        "kt kn knot knots": (1852 / 3600, 0.0),
    },
    "degree": {
        "degree degrees deg degreestrue degreetrue degreesclockwisefromnorth": (1.0, 0.0),
        "rad radian radians": (180 / math.pi, 0.0),
    },
}


def conversion(unit: str, target: str, name: str) -> tuple[float, float]:
    """The scale and offset from `unit` to `target`. `name` says where the unit was given."""
    if not unit or target not in _CONVERSIONS:
        return 1.0, 0.0
    spelling = re.sub(r"[\s_*^°]", "", unit.lower())
    for spellings, factors in _CONVERSIONS[target].items():
        if spelling in spellings.split():
            return factors
    known = ", ".join(spellings.split()[0] for spellings in _CONVERSIONS[target])
    raise UserError(f"{name} is {unit!r}, which does not convert to {target}. Set it to: {known}.")
