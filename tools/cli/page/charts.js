// One function per field of the result. Each draws nothing if its field is absent.

const MAX_CONFUSION_CLASS_COUNT = 30;

function drawHistory({ history }) {
  if (!history) return;
  const seconds = { title: "seconds", min: 0 };
  drawLines("Objective", "Loss plus penalty. The time includes measuring every epoch.", seconds, { title: "objective" }, [
    { data: selectPoints(history, "seconds", "objective") },
  ]);
  drawLines("Gap", "A certified bound on the relative distance to the optimum.", seconds, { title: "gap", log: true }, [
    { data: selectPoints(history, "seconds", "gap") },
  ]);
  const validationPoints = selectPoints(history, "epoch", "valid_loss");
  if (!validationPoints.length) return;
  drawLines("Training and validation", "A rising validation loss is overfitting.", { title: "epoch", isInteger: true }, { title: "loss" }, [
    { label: "training objective", data: selectPoints(history, "epoch", "objective") },
    { label: "validation loss", data: validationPoints },
  ]);
}

function drawPath({ path, best, metric, weight_paths: weightPaths }) {
  if (!path) return;
  const penalty = path[0].l1 === path.at(-1).l1 && best.l2 > 0 ? "l2" : "l1";
  const x = { title: penalty, log: true, reverse: true };
  const makeErrorBound = (sign) => path.map((point) => ({ x: point[penalty], y: point.score + sign * point.standard_error }));
  drawLines("Cross-validation", "The mean over the folds, with one standard error on either side.", x, { title: metric }, [
    { label: `held-out ${metric}`, data: selectPoints(path, penalty, "score") },
    { label: "chosen", data: selectPoints([best], penalty, "score"), radius: 6, order: -1 },
    { data: makeErrorBound(-1), radius: 0, borderWidth: 0 },
    { data: makeErrorBound(1), radius: 0, borderWidth: 0, fill: "-1", backgroundColor: `${COLORS[0]}30` },
  ]);
  drawLines("Path", "The weights that are largest in the chosen model, as the first fold fitted them.", x, { title: "weight" },
    weightPaths.map(({ name, weights }) => ({
      label: name,
      radius: 0,
      data: weights.map((y, index) => ({ x: path[index][penalty], y })).filter((point) => point.y !== null),
    })));
  if (penalty === "l1") {
    drawLines("Nonzero weights", "The mean over the folds.", x, { title: "weights" }, [{ data: selectPoints(path, "l1", "nonzeros") }]);
  }
}

function drawClasses({ roc, calibration, confusion, classes }) {
  if (!confusion) return;
  const makeUnitAxis = (title) => ({ title, min: 0, max: 1 });
  const diagonal = { ...REFERENCE_LINE, data: [{ x: 0, y: 0 }, { x: 1, y: 1 }] };
  drawLines("ROC", "The dashed line is chance.", makeUnitAxis("false positive rate"), makeUnitAxis("true positive rate"), [
    { data: selectPoints(roc, "false_positive_rate", "true_positive_rate"), radius: 0, clip: false },
    diagonal,
  ]);
  drawLines("Calibration", "The dashed line is perfect calibration.", makeUnitAxis("predicted"), makeUnitAxis("observed"), [
    { data: selectPoints(calibration.filter((bin) => bin.weight > 0), "predicted", "observed"), clip: false },
    diagonal,
  ]);
  if (classes.length <= MAX_CONFUSION_CLASS_COUNT) {
    const names = classes.map((entry) => entry.class);
    const section = appendSection("Confusion", "A row for each actual class, and a column for each predicted one.");
    appendTable(section, ["", ...names], confusion.map((row, actual) => [names[actual], ...row])).forEach((cells, actual) => {
      confusion[actual].forEach((weight, predicted) => {
        const fraction = weight / (classes[actual].support || 1);
        cells[predicted + 1].style.background = `rgba(37, 99, 201, ${0.55 * Math.sqrt(fraction)})`;
      });
    });
  }
  drawTable("Classes", "", classes);
}

function drawResiduals({ residuals }) {
  if (!residuals) return;
  drawLines("Residuals", "Actual minus predicted, for evenly spaced rows.", { title: "predicted" }, { title: "residual" }, [
    { data: selectPoints(residuals, "predicted", "residual"), showLine: false, radius: 2, borderWidth: 0, color: `${COLORS[0]}70` },
  ]);
}

function drawWeights({ largest }) {
  if (!largest?.length) return;
  const labels = largest.map((entry) => ("class" in entry ? `${entry.feature} → ${entry.class}` : entry.feature));
  drawBars("Largest weights", "In the units of the data.", labels, largest.map((entry) => entry.weight), { title: "weight" });
}

function drawScaling({ runs, cores, oversubscribed }) {
  if (!runs) return;
  const solvers = [...new Set(runs.map((run) => run.solver))];
  const counts = [...new Set(runs.map((run) => run.threads))].sort((a, b) => a - b);
  const makeSolverSeries = (field) =>
    solvers.map((label) => ({ label, data: selectPoints(runs.filter((run) => run.solver === label), "threads", field) }));
  const drawScalingChart = (title, caption, field, ideal) =>
    drawLines(title, caption, { title: "threads", isInteger: true }, { title: formatName(field), min: 0 }, [
      ...makeSolverSeries(field),
      { ...REFERENCE_LINE, label: "ideal", data: counts.map((x) => ({ x, y: ideal(x) })) },
    ]);
  const linear = (threads) => threads / counts[0];
  const oversubscriptionNote = oversubscribed ? ` Beyond ${cores} cores, the workers are oversubscribed.` : "";
  drawScalingChart("Speedup", `Time to the same objective, against the fewest threads.${oversubscriptionNote}`, "speedup", linear);
  drawScalingChart("Efficiency", "Speedup per thread.", "efficiency", () => 1);
  drawScalingChart("Epoch speedup", "Below the ideal, speedup is lost to contention, memory and setup.", "epoch_speedup", linear);
  drawScalingChart("Epoch ratio", "Above the ideal, speedup is lost to stale or averaged updates.", "epoch_ratio", () => 1);
  drawTable("Runs", "Seconds are medians, beside the fastest and the slowest of the repeats.", runs);
}

const { verb, command, version, result } = JSON.parse(document.getElementById("report").textContent);
document.title = document.querySelector("h1").textContent = `stampede ${verb}`;
document.querySelector("code").textContent = command;
document.querySelector("footer").textContent = `Stampede ${version}, drawn with Chart.js ${Chart.version}`;

const isScalar = (value) => value !== null && typeof value !== "object";
drawSummary(Object.entries(result).filter(([, value]) => isScalar(value)));
for (const draw of [drawPath, drawHistory, drawClasses, drawResiduals, drawWeights, drawScaling]) draw(result);
drawTable("Columns", "The role of each column of the table.", result.columns);
drawTable("Penalties", "From the strongest to the weakest.", result.path);
