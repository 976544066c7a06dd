"""What a caller says about a part."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, JsonValue
from pydantic_core import to_json

from service.verdict import PartId

MOST_METADATA_BYTES = 4096


def _is_small(metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if len(encoded := to_json(metadata)) > MOST_METADATA_BYTES or encoded.count(b"{") + encoded.count(b"[") > 100:
        raise ValueError(f"it may take up to {MOST_METADATA_BYTES} bytes as JSON, with up to 100 lists and objects")
    return metadata


Metadata = Annotated[dict[str, JsonValue], AfterValidator(_is_small)]


class PartDetails(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    part_id: PartId | None = Field(None, description="Default: the inspection's id.")
    reinspection: bool = Field(False, description="A pass then lifts this part's earlier reject.")
    challenge: bool = Field(False, description="The part is known to be bad, and tests the station.")
    lot: PartId | None = None
    order: PartId | None = None
    metadata: Metadata = Field(default_factory=dict)


class Part(PartDetails, frozen=True):
    idempotency_key: str | None = None
