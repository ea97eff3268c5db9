"""A trained M3Rec model: the network, and the targets and popularity at its cutoff day."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch

from m3rec_core.data.arrays import Ints
from m3rec_core.m3rec.data.embedding_index import EmbeddingIndex
from m3rec_core.m3rec.data.group_inputs import GroupInputBuilder, MemberInputs
from m3rec_core.m3rec.data.histories import Histories
from m3rec_core.m3rec.data.inputs import InputBuilder, ModelInputs
from m3rec_core.m3rec.data.popularity import PopularitySnapshot
from m3rec_core.m3rec.data.task_spec import MAIN_TASK_INDEX
from m3rec_core.m3rec.network.multi_task import MultiTaskNetwork
from m3rec_core.m3rec.predictions import SoftmaxScores, TargetKeys
from m3rec_core.m3rec.variants import select_variant
from m3rec_core.players import Players
from m3rec_core.scores import Scores
from m3rec_schemas.config.m3rec import M3RecConfig
from m3rec_schemas.config.tasks import TargetType, TaskConfig


@dataclass(frozen=True)
class M3Rec:
    """Scores players in every task, and groups in the main task."""

    config: M3RecConfig
    tasks: dict[str, TaskConfig]
    cutoff_day: int
    trained_through_day: int
    """The last day that the weights were trained on: `cutoff_day`, unless a run did not retrain."""
    step_counts: tuple[int, ...]
    """By task: the steps that training from scratch took before it stopped."""
    embedding_indexes: dict[TargetType, EmbeddingIndex]
    popularity: tuple[PopularitySnapshot, ...]
    """By task, at `cutoff_day`."""
    network: MultiTaskNetwork
    _keys_by_tower: dict[int, TargetKeys] = field(default_factory=dict, init=False)

    def score_players(self, players: Players, task: str) -> Scores:
        """Return each target's log-probability in `task` on the next active day of `players`."""
        task_index = list(self.tasks).index(task)
        popularity = self.popularity[task_index]
        builder = self._create_input_builder(players, task_index)
        points = builder.locate_points(np.arange(len(players)), players.cutoff_day)
        return self._compute_scores(
            task_index, popularity, builder.build_inputs(points, popularity)
        )

    def score_groups(self, players: Players, group_count: int) -> Scores:
        """Return the main task's log-probabilities for a member of each of `group_count` groups.

        `players` is a sample of the groups' members.
        """
        popularity = self.popularity[MAIN_TASK_INDEX]
        builder = GroupInputBuilder.from_members(
            member_builder=self._create_input_builder(players, MAIN_TASK_INDEX),
            actions=list(players.tasks.values())[MAIN_TASK_INDEX],
            player_group=players.group,
            group_count=group_count,
        )
        inputs, members = builder.build_inputs(
            np.arange(group_count), players.cutoff_day, popularity
        )
        group_tower_index = len(self.tasks)
        return self._compute_scores(group_tower_index, popularity, inputs, members)

    def remap_targets(self, index_maps: dict[TargetType, Ints]) -> M3Rec:
        """Return this model under other vocabularies, as a starting point for fine-tuning.

        `index_maps` holds, by target type, the new index of each current target, or -1.
        """
        embedding_indexes = {
            target_type: EmbeddingIndex(index_maps[target_type][index.targets])
            for target_type, index in self.embedding_indexes.items()
        }
        return replace(self, embedding_indexes=embedding_indexes)

    def _create_input_builder(self, players: Players, task_index: int) -> InputBuilder:
        spec = self.network.get_tower(task_index).spec
        return select_variant(self.config).input_builder_class(
            spec=spec,
            embedding_index=self.embedding_indexes[spec.target_type],
            histories=Histories.from_players(players),
            config=self.config,
        )

    @torch.no_grad()
    def _compute_scores(
        self,
        tower_index: int,
        popularity: PopularitySnapshot,
        inputs: ModelInputs,
        members: MemberInputs | None = None,
    ) -> Scores:
        output = self.network(tower_index, inputs, members)
        if tower_index not in self._keys_by_tower:
            self._keys_by_tower[tower_index] = self._compute_target_keys(tower_index, popularity)
        return SoftmaxScores(self._keys_by_tower[tower_index], output, inputs.pairs)

    def _compute_target_keys(self, tower_index: int, popularity: PopularitySnapshot) -> TargetKeys:
        tower = self.network.get_tower(tower_index)
        target_type = tower.spec.target_type
        table = self.network.get_table(target_type).weight.detach()
        keys = tower.compute_table_keys(table, popularity)
        return TargetKeys(self.embedding_indexes[target_type], keys.numpy(), popularity)
