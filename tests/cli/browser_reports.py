"""Opens each kind of report in headless Chromium. Set SCREENSHOTS to a directory to save a screenshot of each."""

import html
import json
import os
import random
import re
import subprocess
from pathlib import Path
from typing import Any

from command import CommandTest

MARKUP_LABEL = "</script><script>alert(1)</script><img/src=x>"

# Appended to a copy of the page: reports what was drawn, and counts each chart's colored pixels.
PROBE = """<script>
const countColoredPixels = (canvas) => {
  const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  return pixels.filter((red, index) => index % 4 === 0 && Math.abs(red - pixels[index + 2]) > 60).length;
};
const canvases = [...document.querySelectorAll("canvas")];
const rendered = JSON.stringify({
  charts: Object.fromEntries(canvases.map((canvas) => [canvas.ariaLabel, countColoredPixels(canvas)])),
  labels: canvases.flatMap((canvas) => Chart.getChart(canvas).data.labels),
  text: document.body.innerText,
  images: document.images.length,
});
document.body.appendChild(document.createElement("output")).textContent = rendered;
</script>"""


class ReportTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        generator = random.Random(0)
        rows = ["label,kind,size"]
        for _ in range(400):
            kind, size = generator.choice(["<script>", "plain", "other"]), generator.gauss(0, 1)
            is_positive = size + (kind == "<script>") + generator.gauss(0, 1) > 0
            rows.append(f"{MARKUP_LABEL if is_positive else 'no'},{kind},{size:.3f}")
        self.write("table.csv", "\n".join(rows))

    def open_report(self, arguments: str, *charts: str) -> dict[str, Any]:
        self.run_command(f"{arguments} --report page.html")
        self.write("probed.html", self.read("page.html").replace("</body>", PROBE + "</body>"))
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--enable-logging=stderr", "--window-size=1240,1400"]
        flags += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += [f"--user-data-dir={self.directory / 'profile'}"]
        if directory := os.environ.get("SCREENSHOTS"):
            screenshot_flag = f"--screenshot={Path(directory) / self.id()}.png"
            subprocess.run(
                ["chromium", *flags, screenshot_flag, self.directory / "page.html"], capture_output=True, timeout=120
            )
        browser = subprocess.run(
            ["chromium", *flags, "--dump-dom", self.directory / "probed.html"],
            capture_output=True,
            text=True,
            timeout=120,
        )
        self.assertEqual([line for line in browser.stderr.splitlines() if ":CONSOLE" in line], [])
        rendered = json.loads(html.unescape(re.findall("<output>(.*)</output>", browser.stdout)[-1]))
        self.assertCountEqual(rendered["charts"], charts)
        self.assertGreater(min(rendered["charts"].values()), 50)
        self.assertEqual(rendered["images"], 0)
        return rendered

    def test_train(self) -> None:
        charts = ("Objective", "Gap", "Training and validation", "Largest weights")
        self.assertIn("kind=<script>", self.open_report("train table.csv --valid 0.2 --tol 1e-8", *charts)["labels"])

    def test_tune(self) -> None:
        charts = ("Cross-validation", "Path", "Nonzero weights", "Largest weights")
        self.assertIn("standard error", self.open_report("tune table.csv --penalty l1", *charts)["text"])

    def test_eval_of_a_classifier(self) -> None:
        self.run_command("train table.csv -o m")
        text = self.open_report("eval m table.csv", "ROC", "Calibration", "Largest weights")["text"]
        self.assertIn("Confusion", text)
        self.assertIn(MARKUP_LABEL, text)

    def test_eval_of_a_regressor(self) -> None:
        self.run_command("train table.csv --label size -o m")
        self.assertIn("rmse", self.open_report("eval m table.csv", "Residuals", "Largest weights")["text"])

    def test_bench(self) -> None:
        arguments = "bench --rows 2000 --features 500 --threads 1,2"
        text = self.open_report(arguments, "Speedup", "Efficiency", "Epoch speedup", "Epoch ratio")["text"]
        self.assertIn(f"stampede {arguments}", text)
        self.assertIn("cores", text)
