"""Sets up what a task needs in a virtual environment, and runs it: python3 dev.py demo|test|lint|bench [ARGUMENTS]"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
DEVELOPMENT = (".venv", ["-e", ".[train,cluster,dev]"])
TASKS = {
    "demo": ((".venv", ["-e", "."]), [["flawline", "demo"]]),
    "test": (DEVELOPMENT, [["pytest"]]),
    "lint": (DEVELOPMENT, [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]]),
    # Apart, because a peer's licence keeps it out of Flawline's own environment.
    "bench": ((".venv-bench", ["-e", ".[train]", "-r", "benchmarks/peers.txt"]), [["python", "-m", "benchmarks"]]),
}


def prepare(environment: Path, requirements: list[str]) -> None:
    if not (environment / "bin" / "pip").exists():
        venv.create(environment, with_pip=True, symlinks=True)
    # Noted, so that the next start needs no network.
    note = environment / f"installed {requirements[1]}"
    wanted = "".join((ROOT / name).read_text() for name in ("pyproject.toml", "benchmarks/peers.txt"))
    if not note.exists() or note.read_text() != wanted:
        print(f"Installing into {environment.name}. This takes a few minutes, once.", flush=True)
        subprocess.run([environment / "bin" / "pip", "install", "--quiet", *requirements], check=True)
        note.write_text(wanted)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036 - the one file that an older Python may meet
        sys.exit("Flawline needs Python 3.11 or newer")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    (name, requirements), (*earlier, last) = TASKS[sys.argv[1]]
    os.chdir(ROOT)
    os.environ["PATH"] = f"{ROOT / name / 'bin'}{os.pathsep}{os.environ['PATH']}"
    try:
        prepare(ROOT / name, requirements)
        for command in earlier:
            subprocess.run(command, check=True)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    os.execvp(last[0], [*last, *sys.argv[2:]])


if __name__ == "__main__":
    main()
