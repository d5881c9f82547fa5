"""Runs the standard experiments on gradient methods, prints their measurements, and saves their figures."""

import argparse
import tempfile
from pathlib import Path

from . import batch_sizes, rates, trajectories
from .plotting import save_figure
from .runner import ExperimentRunner

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]
EXPERIMENTS = {
    "paths": trajectories.plot_batch_and_stochastic,
    "batches": batch_sizes.plot_batch_sizes,
    "rates": rates.plot_convergence_rates,
    "steps": trajectories.plot_step_sizes,
    "early-stopping": trajectories.plot_early_stopping,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/experiments/run", description=__doc__)
    parser.add_argument("--only", choices=EXPERIMENTS, action="append", help="experiment to run (default: all)")
    parser.add_argument("--command", type=Path, default=REPOSITORY_ROOT / "build/stampede", help="stampede executable")
    parser.add_argument("--output", type=Path, default=REPOSITORY_ROOT / "docs/images", help="directory for figures")
    arguments = parser.parse_args()
    if not arguments.command.is_file():
        parser.error(f"--command {arguments.command} does not exist; build it first")

    arguments.output.mkdir(parents=True, exist_ok=True)
    for name in arguments.only or EXPERIMENTS:
        with tempfile.TemporaryDirectory() as temp_directory:
            figure = EXPERIMENTS[name](ExperimentRunner(arguments.command.resolve(), Path(temp_directory)))
        output_path = arguments.output / f"{name}.png"
        save_figure(figure, output_path)
        print(f"wrote {output_path}")


if __name__ == "__main__":
    main()
