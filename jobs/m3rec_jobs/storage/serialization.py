"""Save and load dataclasses of arrays as safetensors files, which contain no executable code.

A file holds each array under its path in the record, and a JSON outline of everything else.
Field names are part of the format. For a cached model, renaming one requires a new
`CACHE_VERSION`. For stored data, keep the old name: `field(metadata={"stored_name": "old"})`.
"""

import json
from dataclasses import Field, fields, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import safetensors.numpy
from pydantic import BaseModel
from upath import UPath

from m3rec_schemas.errors import InputError

FILE_FORMAT_VERSION = 1


def save_record(path: UPath, record: object) -> None:
    """Write `record` to `path`.

    A record is composed of dataclasses, pydantic models, homogeneous tuples, dicts with string
    keys, NumPy arrays and JSON scalars.
    """
    arrays: dict[str, np.ndarray] = {}
    outline = json.dumps(
        {"format": FILE_FORMAT_VERSION, "record": _encode_value(record, "record", arrays)}
    )
    arrays["outline"] = np.frombuffer(outline.encode(), np.uint8)
    path.write_bytes(safetensors.numpy.save(arrays))


def load_record[T](path: UPath, record_type: type[T]) -> T:
    """Read the file at `path` as a `record_type`, whose annotations define the nested types."""
    arrays = safetensors.numpy.load(path.read_bytes())
    outline = json.loads(arrays["outline"].tobytes())
    if outline["format"] != FILE_FORMAT_VERSION:
        raise InputError(
            f"{path} has format {outline['format']}; this m3rec reads format {FILE_FORMAT_VERSION}"
        )
    return _decode_value(outline["record"], record_type, arrays)


def _encode_value(value: Any, key: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return the JSON outline of `value`, and add its arrays to `arrays` under `key`."""
    if isinstance(value, np.ndarray):
        arrays[key] = np.ascontiguousarray(value)
        return {"array": key}
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", by_alias=True)
    if is_dataclass(value):
        value = {_get_stored_name(field): getattr(value, field.name) for field in fields(value)}
    if isinstance(value, dict):
        return {name: _encode_value(item, f"{key}.{name}", arrays) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_encode_value(item, f"{key}.{index}", arrays) for index, item in enumerate(value)]
    return value


def _decode_value(outline: Any, value_type: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value_type, type) and issubclass(value_type, BaseModel):
        return value_type.model_validate(outline)
    if isinstance(value_type, type) and is_dataclass(value_type):
        field_types = get_type_hints(value_type)
        values = {
            field.name: _decode_value(
                outline[_get_stored_name(field)], field_types[field.name], arrays
            )
            for field in fields(value_type)
        }
        return value_type(**values)
    if get_origin(value_type) is dict:
        item_type = get_args(value_type)[1]
        return {name: _decode_value(item, item_type, arrays) for name, item in outline.items()}
    if get_origin(value_type) is tuple:
        return tuple(_decode_value(item, get_args(value_type)[0], arrays) for item in outline)
    return arrays[outline["array"]] if isinstance(outline, dict) else outline


def _get_stored_name(field: Field) -> str:
    return field.metadata.get("stored_name", field.name)
