"""Benchmarks Stampede against peer libraries. Prints a Markdown table, and logs each trial to standard error."""

import argparse
import os
import textwrap
from functools import lru_cache
from pathlib import Path

from . import peers
from .data.insurance import DEFAULT_ROW_COUNT
from .data.registry import GLM_WORKLOADS, WORKLOAD_NAMES, open_workload
from .data.standard_workloads import REPOSITORY_ROOT
from .runner import BenchmarkRunner, Comparison
from .stampede_command import StampedeCommand
from .suites import SUITES

BUILD_DIRECTORY = REPOSITORY_ROOT / "build"
OUTPUT_DIRECTORY = BUILD_DIRECTORY / "benchmark"
COLUMN_NAMES = ("suite", "workload", "metric", "Stampede", "baseline", "baseline value", "ratio", "note")


def select_workloads(suite_name: str, requested_names: list[str] | None) -> list[str]:
    """The glm suite accepts only GLM_WORKLOADS, and no other suite accepts those."""
    names = requested_names or SUITES[suite_name].default_workloads
    return [name for name in names if (name in GLM_WORKLOADS) == (suite_name == "glm")]


def parse_arguments() -> argparse.Namespace:
    suite_list = "\n".join(f"  {name:10} {suite.description}" for name, suite in SUITES.items())
    workload_list = textwrap.fill(f"workloads: {', '.join(WORKLOAD_NAMES)}", break_on_hyphens=False)
    parser = argparse.ArgumentParser(
        prog="tools/benchmark/run",
        description=__doc__,
        epilog=f"suites:\n{suite_list}\n\n{workload_list}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="+", choices=["all", *SUITES], metavar="SUITE", help="'all', or suite names")
    parser.add_argument(
        "--workloads", nargs="+", choices=WORKLOAD_NAMES, metavar="NAME", help="replaces each suite's default workloads"
    )
    parser.add_argument(
        "--data", type=Path, default=OUTPUT_DIRECTORY / "data", help="workload directory; missing files are generated"
    )
    parser.add_argument("--stampede", type=Path, default=BUILD_DIRECTORY / "stampede", help="executable to benchmark")
    parser.add_argument(
        "--figures", type=Path, default=OUTPUT_DIRECTORY / "figures", help="output directory for plots of gap by time"
    )
    parser.add_argument("--repeats", type=int, default=3, help="interleaved runs per median (default: %(default)s)")
    parser.add_argument(
        "--limit", type=float, default=60, help="timeout of one peer run, in seconds (default: %(default)s)"
    )
    parser.add_argument(
        "--reuse-peers", action="store_true", help="use cached peer timings: faster, but runs are not interleaved"
    )
    parser.add_argument(
        "--peers",
        nargs="+",
        default=[],
        metavar="NAME",
        help="run only the peers with these name prefixes; 'fastest' selects the fastest known peer",
    )
    parser.add_argument(
        "--prepare", action="store_true", help="only generate the workloads and compute the optima; reports no timings"
    )
    parser.add_argument(
        "--glm-rows",
        type=int,
        default=DEFAULT_ROW_COUNT,
        metavar="N",
        help="row count of the glm suite's workloads (default: %(default)s)",
    )
    arguments = parser.parse_args()
    if not arguments.stampede.is_file():
        parser.error(f"--stampede {arguments.stampede} does not exist; build it first")
    for option in ("repeats", "limit", "glm_rows"):
        if (value := getattr(arguments, option)) <= 0:
            parser.error(f"--{option.replace('_', '-')} must be positive, but is {value}")
    if "all" in arguments.suites:
        arguments.suites = [name for name in SUITES if select_workloads(name, arguments.workloads)]
    for suite_name in arguments.suites:
        if not select_workloads(suite_name, arguments.workloads):
            parser.error(f"suite {suite_name} is incompatible with --workloads {' '.join(arguments.workloads)}")
    return arguments


def format_table_row(suite_name: str, workload_name: str, comparison: Comparison) -> str:
    bound_prefix = "> " if comparison.is_lower_bound else ""
    cells = [
        suite_name,
        workload_name,
        comparison.metric,
        f"{comparison.value:.4g}",
        comparison.baseline_name,
        f"{bound_prefix}{comparison.baseline_value:.4g}",
        f"{bound_prefix}{comparison.baseline_value / comparison.value:.3g}",
        comparison.note,
    ]
    return f"| {' | '.join(cells)} |"


def print_table_header(runner: BenchmarkRunner) -> None:
    print(f"{runner.stampede.thread_count} threads; medians of {runner.repeat_count} runs;", end=" ")
    print("ratio = baseline value / Stampede." + (" Peer timings are cached." if runner.reuse_peer_timings else ""))
    if missing_packages := peers.find_missing_packages():
        print(f"Skipped because they are not installed: {', '.join(missing_packages)}.")
    print(f"\n| {' | '.join(COLUMN_NAMES)} |\n{'|---' * len(COLUMN_NAMES)}|")


def main() -> None:
    arguments = parse_arguments()
    arguments.figures.mkdir(parents=True, exist_ok=True)
    runner = BenchmarkRunner(
        stampede=StampedeCommand(arguments.stampede.resolve(), thread_count=len(os.sched_getaffinity(0))),
        repeat_count=arguments.repeats,
        timeout=arguments.limit,
        reuse_peer_timings=arguments.reuse_peers,
        peer_prefixes=arguments.peers,
        figure_directory=arguments.figures,
    )
    # Only the most recent workload's arrays stay in memory.
    get_workload = lru_cache(maxsize=1)(lambda name: open_workload(name, arguments.data, arguments.glm_rows))

    if not arguments.prepare:
        print_table_header(runner)
    for suite_name in arguments.suites:
        if suite_name in ("file", "commands") and "liblinear-tools" in peers.find_missing_packages():
            continue
        suite = SUITES[suite_name]
        for workload_name in select_workloads(suite_name, arguments.workloads):
            if arguments.prepare:
                for problem in suite.make_problems(get_workload(workload_name)):
                    runner.create_search(problem)
            else:
                for comparison in suite.run(runner, get_workload(workload_name)):
                    print(format_table_row(suite_name, workload_name, comparison), flush=True)


if __name__ == "__main__":
    main()
