"""Print the tables of docs/performance.md. It takes about 25 minutes on two cores.

python -m benchmarks.speed FOLDER_OF_COHORTS [--only peers dashboard sizes]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import fusionlib as fl
from benchmarks import dashboard, peers, sizes
from benchmarks.common import MACHINE, load, markdown


def peer_table(folder: Path) -> str:
    rows = [
        [work, f"{ours:.3g}", peer, f"{theirs:.3g}", f"{theirs / ours:.1f}"]
        for work, ours, peer, theirs in peers.measure(folder)
    ]
    return markdown(["Work", "fusionlib (s)", "Peer", "Peer (s)", "Times faster"], rows)


def dashboard_table(_folder: Path) -> str:
    rows = [
        [
            row["work"],
            f"{row['fusionlib']:.3g}",
            row["beside"],
            f"{row['reference']:.3g}",
            f"{row['ratio']:.2f}",
        ]
        for row in dashboard.measure()
    ]
    return markdown(["Work", "fusionlib (s)", "Beside", "That (s)", "Ratio"], rows)


def peerless_table(folder: Path) -> str:
    cobre, paper = load(folder, "COBRE"), fl.PRESETS["paper"]
    times = {
        "`fusionlib --help`": min(sizes.command("--help") for _ in range(5)),
        "COBRE: the 7 x 7 x 21 grid, nested in 10 folds": peers.seconds(
            lambda: fl.evaluate(replace(cobre), paper, methods=["search"], repeats=1)
        ),
        "COBRE: a permutation test with 99 shuffles": peers.seconds(
            lambda: fl.permutation_test(replace(cobre), paper)
        ),
    }
    return markdown(["Work", "Seconds"], [[work, f"{value:.3g}"] for work, value in times.items()])


def size_table(_folder: Path) -> str:
    columns = dict(sizes.measure())
    works = next(iter(columns.values()))
    rows = [[work, *(f"{column[work]:.2f}" for column in columns.values())] for work in works]
    return markdown(["Subjects x regions", *columns], rows)


TABLES = {"peers": peer_table, "dashboard": dashboard_table, "peerless": peerless_table, "sizes": size_table}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES))
    args = parser.parse_args()
    fl.train(fl.simulate_cohort(small=True))  # compiling is not timed
    print(MACHINE)
    for name in args.only:
        print(f"\n{TABLES[name](args.folder)}", flush=True)


if __name__ == "__main__":
    main()
