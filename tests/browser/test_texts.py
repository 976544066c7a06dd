"""The language files, against each other and against the pages' code."""

import json
import re

import pytest

from service.api.pages import DASHBOARD

LANGUAGES = {path.stem: json.loads(path.read_text("utf-8")) for path in (DASHBOARD / "languages").glob("*.json")}
CODE = "".join(path.read_text("utf-8") for path in DASHBOARD.rglob("*.js") if "vendor" not in path.parts)


def placeholders(text):
    return set(re.findall(r"\{(\w+)\}", text))


def slots_by_key(language):
    sections = {name: texts for name, texts in LANGUAGES[language].items() if name != "station"}
    return {f"{name}.{key}": placeholders(text) for name, texts in sections.items() for key, text in texts.items()}


@pytest.mark.parametrize("language", LANGUAGES.keys() - {"en"})
def test_a_language_has_every_text_and_drops_no_value(language):
    assert slots_by_key(language) == slots_by_key("en")
    for english, own in LANGUAGES[language]["station"].items():
        assert placeholders(own) == placeholders(english)


def test_every_key_in_the_code_has_a_text():
    used = set(re.findall(rf'"((?:{"|".join(LANGUAGES["en"])})\.\w+)"', CODE))
    assert len(used) > 100 and used - slots_by_key("en").keys() == set()
