"""Whether the station still judges well: review by people, and drift."""

from collections.abc import AsyncIterator, Iterator
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from service.api.access import actor_of
from service.api.common import REFUSALS, in_background, station_of
from service.api.history import find_answer
from service.api.search import Page, archive_of, download, page_response
from service.errors import RefusalError
from service.history.drift import Drift
from service.history.filters import Scope
from service.history.review.dataset import DatasetQuery, contents, zipped
from service.history.review.estimates import Estimates, estimates
from service.history.review.queue import QueueQuery, queue
from service.history.review.reviews import Finding, Review, review_of, reviews_of
from service.verdict import Verdict

ZIP = "application/zip"

router = APIRouter(prefix="/api/v1", tags=["quality"], responses=REFUSALS)


@router.get("/review/queue", response_model=Page)
async def get_queue(request: Request, query: Annotated[QueueQuery, Query()]) -> Response:
    """Rejects and passes with images and without a review, in a random order that stays the same."""
    return page_response(await archive_of(request).read(queue, query, station_of(request).config.data_dir), None)


@router.put("/inspections/{id}/review")
async def put_review(request: Request, id: str, finding: Finding) -> Review:
    """The verdict stays as it was given, and so do earlier reviews. The part and its images are kept for good."""
    station = station_of(request)
    verdict = Verdict.model_validate_json(await find_answer(station, id))
    review = review_of(verdict, finding, actor_of(request))
    try:
        for name in filter(None, (view.image for view in verdict.views)):
            await in_background(station.record.images.preserve, name)
    except OSError as error:
        raise RefusalError(503, f"the image can't be kept: {error.strerror}") from None
    await station.record.recorder.write_or_refuse(*review.notes())
    return review


@router.get("/inspections/{id}/reviews")
async def list_reviews(request: Request, id: str) -> list[Review]:
    """Newest first. The first counts."""
    await find_answer(station_of(request), id)
    return await in_background(reviews_of, archive_of(request).history, id)


@router.get("/review/estimates")
async def get_estimates(request: Request, scope: Annotated[Scope, Query()]) -> Estimates:
    return await archive_of(request).read(estimates, scope)


@router.get("/exports/dataset.zip", response_class=Response, responses={200: {"content": {ZIP: {}}}})
async def export_dataset(request: Request, query: Annotated[DatasetQuery, Query()]) -> Response:
    """Reviewed parts in COCO's layout. Unpacked, it is a dataset for `flawline train`."""
    chosen = await archive_of(request).read(contents, query, station_of(request).config.data_dir)
    return download(_in_background(zipped(chosen)), "dataset.zip", ZIP)


@router.get("/drift")
async def get_drift(request: Request) -> Drift:
    """The active recipe's latest parts against its baseline."""
    return await station_of(request).upkeep.drift()


@router.put("/drift/baseline", status_code=204)
async def reset_baseline(request: Request) -> None:
    """Accepts a change, such as a new lamp: the next parts become the baseline."""
    await station_of(request).upkeep.learn_baseline(actor_of(request))


async def _in_background(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while piece := await in_background(next, pieces, b""):
        yield piece
