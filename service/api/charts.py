"""The data of the charts. These routes need no station, so a plant serves them too."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from service.api.common import REFUSALS, json_response
from service.api.search import archive_of
from service.history.defect_charts import DefectMap, Pareto, defect_map, pareto
from service.history.filters import DefectScope, Value
from service.history.series import ControlChart, ControlQuery, SeriesQuery, YieldChart, control_chart, yield_chart
from service.history.shift import ShiftFigures, shift_figures

router = APIRouter(prefix="/api/v1", tags=["charts"], responses=REFUSALS)


@router.get("/charts/yield", response_model=YieldChart)
async def get_yield(request: Request, query: Annotated[SeriesQuery, Query()]) -> Response:
    return json_response(await archive_of(request).json(yield_chart, query))


@router.get("/charts/p-chart", response_model=ControlChart)
async def get_p_chart(request: Request, query: Annotated[ControlQuery, Query()]) -> Response:
    """The reject rate, with limits three sigmas from its mean."""
    return json_response(await archive_of(request).json(control_chart, query))


@router.get("/charts/pareto", response_model=Pareto)
async def get_pareto(request: Request, scope: Annotated[DefectScope, Query()]) -> Response:
    return json_response(await archive_of(request).json(pareto, scope))


@router.get("/charts/defect-map", response_model=DefectMap)
async def get_defect_map(request: Request, scope: Annotated[DefectScope, Query()]) -> Response:
    return json_response(await archive_of(request).json(defect_map, scope))


@router.get("/shift", response_model=ShiftFigures)
async def get_shift(request: Request, station: Value | None = None) -> Response:
    return json_response(await archive_of(request).json(shift_figures, station))
