"""Includes follow the layer order, form no cycle, and confine each third-party library to its directory."""

import graphlib
import re
import unittest
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A directory of src includes only itself and those before it.
LAYERS = [
    "base",
    "kernels",
    "parallel",
    "losses",
    "data",
    "objective",
    "solvers",
    "io",
    "models",
    "options",
    "predict",
    "train",
]
LAYER_RANKS = {layer: rank for rank, layer in enumerate(LAYERS)}
PUBLIC_HEADERS = {
    "base": ["enumerations", "finite_sum", "progress", "csv", "error", "option_table"],
    "parallel": ["parallel"],
    "data": ["dataset", "matrix", "sparse_rows"],
    "losses": ["custom_loss", "model_settings"],
    "models": ["eigen", "model", "model_metadata"],
    "io": ["cluster", "output_file", "read"],
    "options": ["online_options", "options", "predict_options", "tune_options"],
    "predict": ["metrics", "predict"],
    "train": ["custom", "online", "train", "tune", "validation"],
}
PUBLIC_HEADER_LAYERS = {f"stampede/{name}.hpp": layer for layer, names in PUBLIC_HEADERS.items() for name in names}
LIBRARY_DIRECTORIES = {
    "oneapi/": "src/parallel/",
    "tbb/": "src/parallel/",
    "mpi.h": "src/parallel/",
    "hwy/": "src/kernels/",
    "boost/": "tools/",
}


def list_includes(*directories):
    """Yields (file, header), with the file relative to the repository root."""
    for directory in directories:
        for path in sorted((ROOT / directory).rglob("*.[ch]pp")):
            for header in re.findall(r'^\s*#\s*include [<"](.+?)[>"]', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT).as_posix(), header


def get_include_name(file):
    """The file's path as an #include spells it."""
    return file.split("/", 1)[1]


def get_layer(header):
    directory = header.split("/")[0]
    return directory if directory in LAYER_RANKS else PUBLIC_HEADER_LAYERS.get(header)


class DependenciesTest(unittest.TestCase):
    maxDiff = None

    def test_every_source_directory_and_public_header_has_a_layer(self):
        self.assertEqual({path.name for path in (ROOT / "src").iterdir()}, set(LAYER_RANKS))
        headers = {f"stampede/{path.name}" for path in (ROOT / "include/stampede").iterdir()}
        self.assertEqual(headers, set(PUBLIC_HEADER_LAYERS))

    def test_a_layer_includes_only_lower_layers(self):
        violations = []
        for file, header in list_includes("src", "include"):
            source, target = get_layer(get_include_name(file)), get_layer(header)
            if ".." in header or (
                source and target not in (None, source) and LAYER_RANKS[target] >= LAYER_RANKS[source]
            ):
                violations.append(f"{file} includes {header}")
        self.assertEqual(violations, [])

    def test_modules_form_no_cycle(self):
        # A module is a header together with the source file of the same name.
        dependencies = defaultdict(set)
        for file, header in list_includes("src", "include"):
            module, dependency = Path(get_include_name(file)).with_suffix(""), Path(header).with_suffix("")
            if module != dependency:
                dependencies[module].add(dependency)
        try:
            graphlib.TopologicalSorter(dependencies).prepare()
        except graphlib.CycleError as error:
            self.fail("include cycle: " + " <- ".join(map(str, error.args[1])))

    def test_third_party_libraries_stay_in_their_directories(self):
        violations = [
            f"{file} includes {header}"
            for file, header in list_includes("include", "src", "tools")
            for library, directory in LIBRARY_DIRECTORIES.items()
            if header.startswith(library) and not file.startswith(directory)
        ]
        self.assertEqual(violations, [])

    def test_public_headers_tools_and_examples_include_no_private_header(self):
        violations = [
            f"{file} includes {header}"
            for file, header in list_includes("include", "tools", "examples")
            if header.split("/")[0] in LAYER_RANKS or ".." in header
        ]
        self.assertEqual(violations, [])
