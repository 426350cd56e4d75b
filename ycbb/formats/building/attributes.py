"""A box's attributes are a list of names (VATIC) or a mapping of names to values (CVAT)."""

from typing import Any


def attribute_names(attributes: Any) -> list[str]:
    if isinstance(attributes, dict):
        return [name if v == "true" else f"{name}={v}" for name, v in attributes.items()]
    if isinstance(attributes, list):
        return [str(name) for name in attributes]
    return [] if attributes is None else [str(attributes)]


def attribute_values(attributes: Any) -> dict[str, str]:
    if isinstance(attributes, dict):
        return {str(name): str(value) for name, value in attributes.items()}
    return dict.fromkeys(attribute_names(attributes), "true")
