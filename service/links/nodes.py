"""The OPC UA map: one variable for each signal."""

from asyncua import ua

from service.links.registers import Signal

NAMESPACE = "urn:flawline"
_RENAMED = {"acquisition_id": "AcquisitionID", "ejected_id": "EjectedID", "result_recipe": "InternalRecipeId"}
"""`ResultId`, `PartId` and `InternalRecipeId` are OPC 40100's names."""
_TYPES = {bool: ua.VariantType.Boolean, int: ua.VariantType.UInt16, str: ua.VariantType.String}


def node_name(signal: str) -> str:
    return _RENAMED.get(signal, signal.title().replace("_", ""))


def variant(value: Signal) -> ua.Variant:
    return ua.Variant(value, _TYPES[type(value)])
