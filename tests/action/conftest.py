import pytest

from support.github import SUITE, Job


@pytest.fixture
def job(project, tmp_path_factory):
    project.write("suite.yaml", SUITE)
    return Job(project.path, tmp_path_factory.mktemp("runner"))
