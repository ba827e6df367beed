"""The items' labels for any amount of sharpening, each costly part made once."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from amble.config.recommend import RecommendSettings
from amble.recommenders.items import labels
from amble.recommenders.items.coviews import coview_labels
from amble.recommenders.items.history import History
from amble.recommenders.items.lists import Weighting
from amble.tasks import Block


class Choice(NamedTuple):
    """The settings that tuning chooses, and their values where it has too little to go by."""

    popularity_penalty: float = 0.3
    sharpening: float = 3.0
    rarity: float = 0.6

    @property
    def weighting(self) -> Weighting:
        return Weighting(self.popularity_penalty, self.rarity)


@dataclass(frozen=True)
class Model:
    history: History
    settings: RecommendSettings

    def labels(self, sharpening: float) -> Block:
        if not sharpening:
            return self._spread
        return labels.sharpened(self.history, self._spread, self._explained, sharpening)

    @cached_property
    def _spread(self) -> Block:
        spread = coview_labels if self.settings.graph == "coview" else labels.spread
        return spread(self.history, self.settings)

    @cached_property
    def _explained(self) -> Block:
        return labels.explained(self.history, self._spread)
