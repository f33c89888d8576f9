"""The cases of `make remedies`, from the real tools' recorded output."""

import sys

import pytest

from harness import ROOT

sys.path.append(str(ROOT / "benchmarks"))
from remedies.cases import read_cases, without_a_case
from remedies.recording import read_recordings, replay

CASES = read_cases()


def test_every_shipped_remedy_has_a_case():
    assert without_a_case(CASES) == []


@pytest.mark.parametrize("topic", sorted({case.topic for case in CASES}))
def test_recorded_failures_get_the_remedies_that_cured_them(topic, tmp_path, subtests):
    cases = {str(case): case for case in CASES if case.topic == topic and not case.meanwhile}
    recordings = read_recordings(topic)
    assert recordings.keys() == cases.keys(), f"run `make remedies ARGS='--record {topic}'`"
    for number, (name, case) in enumerate(cases.items()):
        with subtests.test(name):
            replay(case, recordings[name], tmp_path.resolve() / str(number))
