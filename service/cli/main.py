import sys

import typer

from service import logs
from service.cli import (
    backups,
    calibrating,
    cameras,
    doctor,
    importing,
    judging,
    plc_sim,
    reinspecting,
    serving,
    tokens,
    training,
)
from service.errors import EXPECTED_ERRORS

app = typer.Typer(
    help="Inline visual inspection: one verdict for every part, on time.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    serving.demo,
    serving.serve,
    serving.bench,
    backups.backup,
    backups.restore,
    training.train,
    training.ablate,
    calibrating.calibrate,
    judging.evaluate,
    judging.inspect,
    reinspecting.reinspect,
    cameras.cameras,
    doctor.doctor,
    plc_sim.plc_sim,
):
    app.command()(command)
app.command("import")(importing.import_model)
app.add_typer(judging.dataset_app, name="dataset")
app.add_typer(tokens.app, name="token")


def main() -> None:
    logs.start()
    try:
        app()
    except (*EXPECTED_ERRORS, OSError) as error:
        sys.exit(f"error: {error}")
