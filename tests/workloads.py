"""Made-up AMD workloads, and changed copies of real ones."""

import csv
import shutil

MI200 = {
    "gpu_model": "made-up MI200",
    "gpu_arch": "gfx90a",
    "cu_per_gpu": 104,
    "wave_size": 64,
    "max_waves_per_cu": 32,
    "max_sclk": 1700,
    "total_l2_chan": 32,
    "hbm_bw": 1638.4,
}


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def write_rows(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def written(folder, dispatches, system=MI200):
    """A dispatch's `T` is its duration."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for number, dispatch in enumerate(dispatches):
        row = {
            "Dispatch_ID": number,
            "Kernel_Name": "k(float*) [clone .kd]",
            "GPU_ID": 0,
            **dispatch,
        }
        start = 2**60 + number * 10**9
        rows.append({**row, "Start_Timestamp": start, "End_Timestamp": start + row.pop("T", 1000)})
        rows[-1].pop("T", None)
    write_rows(folder / "pmc_perf.csv", rows)
    write_rows(folder / "sysinfo.csv", [system])
    return folder


def copied(data, name, folder, change=None):
    """`change` edits the rows of pmc_perf.csv in place."""
    shutil.copytree(data / "amd" / name, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    folder.chmod(0o755)
    if change:
        change(rows := read_rows(folder / "pmc_perf.csv"))
        write_rows(folder / "pmc_perf.csv", rows)
    return folder


def figures(document):
    """By table and name."""
    tables = (table for table in document["tables"] if table["id"] != "raw")
    return {(table["id"], row["name"]): row for table in tables for row in table["rows"]}


def values(document):
    return {key: row["value"] for key, row in figures(document).items()}
