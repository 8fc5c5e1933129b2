"""The client's own cost, on a short and a long run, and how fast the long one reads back.

python -m benchmarks.overhead [CALLS ...]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from benchmarks.simulator import DESCRIPTION, World

CALLS_IN_A_STEP = 66
WORLD = '{"useful": 0.0, "harmful": 1.0}'  # few edits are adopted, so the skill stays under its cap and the run goes on
COEVO = [sys.executable, "-m", "coevo"]
PAGES = ["", "/principles", "/changes", "/edits", "/questions", "/ties", "/calls"]


def run(folder: Path, url: str, steps: int) -> tuple[int, float, float]:
    """Calls, CPU seconds and peak megabytes."""
    task = f'description = "{DESCRIPTION}"\ndata = "questions.txt"\nconcurrency = 64\n[loop]\nconfidence = 0.99999'
    (folder / "task.toml").write_text(task, encoding="utf-8")
    (folder / "questions.txt").write_text("\n".join(World().questions(200)), encoding="utf-8")
    command = [*COEVO, "run", "task.toml", "--model", "simulated", "--base-url", url, "--steps", str(steps), "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        calls = json.load(process.stdout)["calls"]
        usage = os.wait4(process.pid, 0)[2]
    return calls, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def seconds(action, *arguments, **options) -> float:
    """The best of three."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        action(*arguments, **options)
        times.append(time.perf_counter() - started)
    return min(times)


def read_back(folder: Path) -> None:
    for command in ("--help", "runs", "show", "diff", "blame"):
        took = seconds(subprocess.run, [*COEVO, command], cwd=folder, capture_output=True, check=True)
        print(f"  coevo {command}: {took:.2f} s")
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([*COEVO, "view", "--no-browser"], cwd=folder, **quiet) as viewer:
        url = viewer.stdout.readline().strip()
        try:
            listed = urllib.request.urlopen(f"{url}/questions?page=4").read().decode()
            question = listed.split("/questions/")[1].split('"')[0]
            candidates = re.findall(r'(/changes/\w+/\d+)"', urllib.request.urlopen(f"{url}/changes").read().decode())
            for page in [*PAGES, *candidates[:2], f"/questions/{question}"]:
                took = seconds(lambda address: urllib.request.urlopen(address).read(), url + page)
                print(f"  viewer {page or '/'}: {1000 * took:.0f} ms")
        finally:
            viewer.terminate()


def main() -> None:
    print("Simulated endpoint, in another process, over HTTP. Start-up is measured on a run of no steps, and left out.")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-m", "benchmarks.simulator", "--world", WORLD], **pipes) as endpoint:
        url = endpoint.stdout.readline().strip()
        with tempfile.TemporaryDirectory() as folder:
            start_calls, start_cpu, _ = run(Path(folder), url, 0)
        for wanted in map(int, sys.argv[1:] or ["10000", "100000"]):
            with tempfile.TemporaryDirectory() as folder:
                calls, cpu, megabytes = run(Path(folder), url, wanted // CALLS_IN_A_STEP)
                each = 1000 * (cpu - start_cpu) / (calls - start_calls)
                print(f"{calls:,} calls: {each:.2f} ms of CPU a call, {megabytes:.0f} MB at the peak", flush=True)
                read_back(Path(folder))


if __name__ == "__main__":
    main()
