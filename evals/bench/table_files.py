"""`cairn table import` as a process: a file, against one of a tenth of the rows.

CAIRN_BENCH_ROWS names another size, and CAIRN_BENCH_FORMATS other formats, from csv, jsonl and xlsx.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from openpyxl import Workbook

from evals.process_use import wait_for_peak_mb
from evals.scratch import scratch_cairn

_ROWS = int(os.environ.get("CAIRN_BENCH_ROWS", "1000000"))
_FORMATS = os.environ.get("CAIRN_BENCH_FORMATS", "csv").split(",")


def _row(number: int) -> dict[str, object]:
    due = f"2027-{number % 12 + 1:02}-{number % 28 + 1:02}"
    return {
        "name": f"service-{number}",
        "owner": f"team{number % 100}",
        "cost": number / 4,
        "pods": number % 50,
        "due": due,
    }


def _write(path: Path, count: int) -> None:
    names, rows = list(_row(0)), (_row(number * 7919 % count) for number in range(count))  # out of order
    if path.suffix == ".xlsx":
        sheet = (book := Workbook(write_only=True)).create_sheet()
        sheet.append(names)
        for row in rows:
            sheet.append(list(row.values()))
        return book.save(path)
    with path.open("w", newline="") as file:
        if path.suffix == ".jsonl":
            return file.writelines(json.dumps(row) + "\n" for row in rows)
        (writer := csv.DictWriter(file, names)).writeheader()
        return writer.writerows(rows)


def _imported(path: Path, environment: dict[str, str]) -> tuple[float, float]:
    """Its seconds, and its peak memory in MB."""
    command = [sys.executable, "-m", "cairn_cli", "table", "import", str(path), "--key", "name", "--scope", "acme"]
    started = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        peak_mb = wait_for_peak_mb(process)
    return time.perf_counter() - started, peak_mb


def run() -> None:
    with scratch_cairn(comparer="none") as cairn, tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"CAIRN_URL": cairn.mcp_url, "CAIRN_TOKEN": cairn.new_org("acme")}
        print(
            f"| {_ROWS:,} rows, to a tenth | Seconds | Ratio, at most 12 | The command's peak MB |\n|---|---|---|---|"
        )
        for suffix in _FORMATS:
            figures = []
            for count in (100, _ROWS // 10, _ROWS):  # the first warms the server
                _write(path := Path(folder, f"{suffix}{count}.{suffix}"), count)
                figures.append(_imported(path, environment))
            _, (few_s, few_mb), (many_s, many_mb) = figures
            print(f"| {suffix} | {many_s:.1f} to {few_s:.1f} | {many_s / few_s:.1f} | {many_mb:.0f} to {few_mb:.0f} |")
