"""What a PLC and the station exchange. In every number, 0 means none."""

from typing import NamedTuple

LAST_ID = 65535


class Inputs(NamedTuple):
    """From the PLC."""

    trigger_enable: bool = False
    trigger: bool = False
    results_ack: bool = False
    fault_reset: bool = False
    recipe_request: bool = False
    reinspection: bool = False
    challenge: bool = False
    plc_heartbeat: int = 0
    requested_recipe: int = 0
    ejected_id: int = 0
    next_part_id: str = ""


class Result(NamedTuple):
    result_boot: int = 0
    result_id: int = 0
    verdict: int = 0
    """1 pass, 2 reject, 3 error."""
    reason_code: int = 0
    defect_class: int = 0
    defect_count: int = 0
    result_recipe: int = 0
    part_id: str = ""


class Status(NamedTuple):
    trigger_ready: bool = False
    trigger_ack: bool = False
    results_valid: bool = False
    reject: bool = False
    fault: bool = False
    recipe_executing: bool = False
    recipe_done: bool = False
    recipe_failed: bool = False
    heartbeat: int = 0
    boot: int = 0
    active_recipe: int = 0
    acquisition_id: int = 0


class Outputs(NamedTuple):
    """To the PLC."""

    status: Status
    result: Result


PASS, REJECT, ERROR = 1, 2, 3


def next_id(previous: int) -> int:
    return previous % LAST_ID + 1
