"""What a finished wildfire dataset holds, in a few lines."""

from typing import Any

from wfjax.progress import table


def fire_summary(metadata: dict[str, Any]) -> str:
    rows = [["split", "tiles", "with fire", "prevalence"]]
    for name, counts in metadata["splits"].items():
        prevalence = counts["fire_pixels"] / max(counts["labelled_pixels"], 1)
        rows.append(
            [name, f"{counts['tiles']:,}", f"{counts['fire_tiles']:,}", f"{prevalence:.3g}"]
        )
    lines = [table(rows)]
    if "missing_days" in metadata:
        missing = [f"{layer} {len(days)}" for layer, days in metadata["missing_days"].items()]
        lines.append(f"Days with no image: {', '.join(missing) or 'none'}")
    return "\n".join(lines)
