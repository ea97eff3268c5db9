"""The inputs of the group tower (the paper's section 3.3): a merged sequence, and some members."""

from dataclasses import dataclass, replace

import numpy as np

from m3rec_core.data.arrays import Ints, compute_offsets
from m3rec_core.data.time_series import Sequences
from m3rec_core.m3rec.data.histories import Histories
from m3rec_core.m3rec.data.inputs import NO_INDICES, InputBuilder, ModelInputs
from m3rec_core.m3rec.data.popularity import PopularitySnapshot

MAX_SAMPLED_MEMBERS = 8
MEMBER_SAMPLING_ACTIONS = 512
"""Members are sampled from this many of a group's newest actions."""


@dataclass(frozen=True)
class MemberInputs:
    """The sampled members of a batch of groups."""

    inputs: ModelInputs  # for the main task's tower, with one point per member
    member_points: Ints  # [groups, MAX_SAMPLED_MEMBERS]: points of `inputs`, padded with -1


@dataclass(frozen=True)
class GroupInputBuilder:
    """Builds the inputs for groups from the main task's actions."""

    member_builder: InputBuilder
    merged_builder: InputBuilder  # over one merged sequence per group
    action_player: Ints  # [merged actions]: the acting player's index in the batch

    @classmethod
    def from_members(
        cls, member_builder: InputBuilder, actions: Sequences, player_group: Ints, group_count: int
    ) -> GroupInputBuilder:
        """Merge the `actions` of each group's members in time order.

        Args:
            member_builder: The main task's input builder.
            actions: The main task's actions.
            player_group: [players], each -1 or a group index below `group_count`.
            group_count: The number of groups, including those without members.
        """
        actions = actions.filter_entries(player_group[actions.row] >= 0)
        action_group = player_group[actions.row]
        order = np.lexsort((actions.time, actions.day, action_group))
        offsets = compute_offsets(np.bincount(action_group, minlength=group_count))
        merged = Sequences(offsets, actions.day[order], actions.target[order], actions.time[order])
        first_day = np.append(merged.day, 0)[offsets[:-1]]
        merged_builder = replace(
            member_builder,
            spec=member_builder.spec.to_group_spec(),
            histories=Histories(merged, first_day),
        )
        return cls(member_builder, merged_builder, actions.row[order])

    def build_inputs(
        self,
        groups: Ints,
        day: int,
        popularity: PopularitySnapshot,
        column_rows: Ints = NO_INDICES,
    ) -> tuple[ModelInputs, MemberInputs]:
        """Return the inputs of `groups` and of their sampled members, at the end of `day`.

        `popularity` and `column_rows` are as in `InputBuilder.build_inputs`.
        """
        points = self.merged_builder.locate_points(groups, day)
        member_rows, member_points = self._sample_members(groups, points.history_length)
        member_inputs = self.member_builder.build_inputs(
            self.member_builder.locate_points(member_rows, day), popularity
        )
        group_inputs = self.merged_builder.build_inputs(points, popularity, column_rows)
        return group_inputs, MemberInputs(member_inputs, member_points)

    def _sample_members(self, groups: Ints, history_lengths: Ints) -> tuple[Ints, Ints]:
        """Return the players of evenly spaced recent actions, and `MemberInputs.member_points`."""
        ends = self.merged_builder.histories.actions.offsets[groups] + history_lengths
        spans = np.minimum(history_lengths, MEMBER_SAMPLING_ACTIONS)
        actions_ago = spans[:, None] * np.arange(MAX_SAMPLED_MEMBERS) // MAX_SAMPLED_MEMBERS
        action_indices = ends[:, None] - 1 - actions_ago
        has_actions = history_lengths > 0
        players = np.full(action_indices.shape, -1)
        players[has_actions] = np.sort(self.action_player[action_indices[has_actions]])
        is_distinct = (np.diff(players, prepend=-1) != 0) & (players >= 0)
        point_indices = np.cumsum(is_distinct).reshape(is_distinct.shape) - 1
        return players[is_distinct], np.where(is_distinct, point_indices, -1)
