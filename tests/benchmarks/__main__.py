"""Runs `rows(full)` of each bench_*.py and prints one Markdown table."""

import argparse
import importlib
import sys
from pathlib import Path

NAMES = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*"))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks")
    parser.add_argument("names", nargs="*", help=f"some of: {', '.join(NAMES)}")
    parser.add_argument("--full", action="store_true", help="add the million-listener sizes")
    arguments = parser.parse_args()

    print("| Feature | Interface | Size | firstspin | Peer or floor | Figure | Target |")
    print("|---|---|---|---|---|---|---|")
    all_met = True
    for name in arguments.names or NAMES:
        for row in importlib.import_module(f"tests.benchmarks.bench_{name}").rows(arguments.full):
            bounds = [("≥", row.at_least), ("≤", row.at_most)]
            target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)
            cells = [row.feature, row.interface, row.size, row.ours, row.other]
            cells += [f"{row.figure:.3g}", target if row.met else f"{target}, **missed**"]
            print(f"| {' | '.join(cells)} |", flush=True)
            all_met &= row.met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
