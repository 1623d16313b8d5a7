import pytest

from tests.survey.support import add_round, measured_project


@pytest.fixture
def project(make_project):
    """Forty events, of which two batches of three are frozen."""
    project = measured_project(make_project)
    add_round(project, count=2, size=3)
    return project
