"""Draws docs/report.png from real runs of the demo's agents: the good one as the baseline, then its faulty twin.

python docs/screenshot.py
"""

import asyncio
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import gym
from gym.common.environment import Environment
from gym.store import RunFolder
from gym.tools.demo.server import serving


async def make_runs(out: Path) -> Path:
    async with serving(Environment()) as port:
        options = {"tag": "script", "repeat": 3, "out": out}
        for _ in range(4):
            await gym.arun("demo", agent=f"http://127.0.0.1:{port}/good", **options)
        run = await gym.arun("demo", agent=f"http://127.0.0.1:{port}/faulty", baseline=out, **options)
    return RunFolder(run.folder).report_file


with tempfile.TemporaryDirectory() as folder:
    report = asyncio.run(make_runs(Path(folder))).as_uri()
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        for name, fragment, scheme in (
            ("report", "", "light"),
            ("report-call", "scenario=admits-a-full-night", "dark"),
        ):
            size = {"width": 1440, "height": 640 if fragment else 900}
            page = browser.new_page(viewport=size, color_scheme=scheme, device_scale_factor=1.5)
            page.goto(f"{report}#{fragment}")
            page.screenshot(path=Path(__file__).with_name(f"{name}.png"))
