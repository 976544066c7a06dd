import logging


def start() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    for package in ("camera", "models", "service"):
        logging.getLogger(package).setLevel(logging.INFO)
