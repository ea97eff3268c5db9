"""The `groups` section: k-means over player statistics."""

from pydantic import Field

from m3rec_schemas.config.section import ConfigSection


class GroupConfig(ConfigSection):
    """The settings of the clustering."""

    count: int = Field(default=20, ge=1, le=1000)
    """The maximum number of groups."""
