"""The dataset that a config means."""

import dataclasses
import shlex
from collections.abc import Sequence

from wfjax import files
from wfjax.datasets import BUILDERS, Builder, stored
from wfjax.datasets.stored import Dataset
from wfjax.errors import UserError, require
from wfjax.progress import say
from wfjax.settings.spec import Spec
from wfjax.sources import is_raster_source
from wfjax.training import hosts


@dataclasses.dataclass(frozen=True)
class Located:
    """A dataset, and what builds it if a source was given."""

    dataset: Dataset
    builder: Builder | None = None

    def built_together(self) -> Dataset:
        """The first host builds. Another does so afterwards only if it cannot see the result."""
        hosts.on_leader(self.built)
        return self.built()

    def built(self, beam_flags: Sequence[str] | None = None) -> Dataset:
        if self.builder and not self.builder.is_prepared():
            say(f"Building {self.dataset.name}")
            stored.build(self.builder, beam_flags)
            say(self.builder.summary(self.dataset.metadata))
        return self.dataset


def locate(
    spec: Spec, data_dir: str | None, command: Sequence[str], preferred: str = ""
) -> Located:
    """Names the dataset without doing any long work.

    Args:
        command: The user's arguments, for showing how to complete them.
        preferred: With no source, the name of a dataset to take if it is there.
    """
    data_dir = str(files.data_dir(data_dir))
    if not spec.source:
        return Located(_only_match(spec, data_dir, command, preferred))
    if dataset := Dataset.at(spec.source):
        require(
            any(dataset.matches(name, spec.data) for name in _builder_names(spec)),
            f"{spec.source} was built with other settings than this config's. Match the "
            "`settings` in its metadata.json, or give the source that it was built from.",
        )
        return Located(dataset)
    rebuilt = spec.events or is_raster_source(spec.source)
    builder = BUILDERS[_builder_names(spec)[-1 if rebuilt else 0]].from_spec(spec, data_dir)
    return Located(Dataset(builder.data_path), builder)


def _builder_names(spec: Spec) -> list[str]:
    """A ForestNet config trains on the release, or on imagery that is rebuilt for its events."""
    return [spec.dataset_name, *["forest_loss_drivers"] * (spec.dataset_name == "forestnet")]


def _only_match(spec: Spec, data_dir: str, command: Sequence[str], preferred: str) -> Dataset:
    """Generated data never stands in for real data."""
    require(not spec.events, "--events needs a --source, for the imagery.")
    matches = [
        each for name in _builder_names(spec) for each in stored.find(data_dir, name, spec.data)
    ]
    candidates = [each for each in matches if each.name == preferred] or [
        each for each in matches if not each.generated
    ]
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        problem = "Several built datasets match this config. Choose one"
        sources = [shlex.quote(str(each.path)) for each in candidates]
    else:
        problem = f"{data_dir} has no dataset for this config. Say where the data is"
        sources = list(BUILDERS[spec.dataset_name].SOURCE_EXAMPLES)
    typed = shlex.join(["wfjax", *command])
    raise UserError(f"{problem}:" + "".join(f"\n  {typed} --source={each}" for each in sources))
