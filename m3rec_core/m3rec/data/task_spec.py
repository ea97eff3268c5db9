"""What each tower of the network predicts, and which streams of `Histories` it reads."""

from dataclasses import dataclass

from m3rec_schemas.config.tasks import TargetType, TaskConfig

MAIN_TASK_INDEX = 0


@dataclass(frozen=True)
class TaskSpec:
    """The targets and input streams of one tower."""

    target_type: TargetType
    repeats: bool  # false excludes the targets that the player has interacted with in this task
    same_type_streams: tuple[int, ...]  # the streams with this target type, the task's own first
    stream_count: int  # of all target types

    @property
    def stream(self) -> int:
        """The index of the task's own stream."""
        return self.same_type_streams[0]

    def to_group_spec(self) -> TaskSpec:
        """Return the spec for predicting this task for groups.

        A group has one merged stream. It allows repeats, because a target that one member has
        interacted with is new to the others.
        """
        return TaskSpec(self.target_type, repeats=True, same_type_streams=(0,), stream_count=1)


def build_task_specs(tasks: dict[str, TaskConfig]) -> list[TaskSpec]:
    """Return the spec of each of `tasks`, with the stream order of `Histories.from_players`."""
    stream_types = [task.predicts for task in tasks.values()]
    stream_types += [task.predicts for task in tasks.values() if task.predicts == "player"]
    specs = []
    for task_stream, task in enumerate(tasks.values()):
        other_streams = [
            stream
            for stream, target_type in enumerate(stream_types)
            if target_type == task.predicts and stream != task_stream
        ]
        specs.append(
            TaskSpec(
                target_type=task.predicts,
                repeats=task.repeats,
                same_type_streams=(task_stream, *other_streams),
                stream_count=len(stream_types),
            )
        )
    return specs
