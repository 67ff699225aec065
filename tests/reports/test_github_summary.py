"""The job summary and the pull-request comment stay within GitHub's limits."""

import pytest

from gym.action.comment import MAX_COMMENT
from gym.action.step import MAX_SUMMARY
from gym.reports.github.summary import run_page

from support.reports import run_of


@pytest.mark.parametrize(("limit", "githubs"), [(MAX_SUMMARY, 1_048_576), (MAX_COMMENT, 65_000)])
def test_a_huge_run_fits_with_its_failures_first(limit, githubs):
    run = run_of(["passed"] * 2000 + ["failed"] * 1000, "😀" * 600, notices=["😀" * 5000] * 500)
    page = run_page(run, "", limit)
    assert limit * 0.9 < len(page.encode()) <= githubs
    shown = page.count("| ❌")
    assert shown and f"({1000 - shown:,} failed, 2,000 passed)" in page
