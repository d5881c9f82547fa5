"use strict";
// Page elements. Names from the data are inserted as text, never as markup.

const COLORS = ["#2563c9", "#d9661f", "#1f9468", "#a84bb5", "#c9364a", "#7a6a1c", "#1597b0", "#5b6472"];
const REFERENCE_LINE = { color: "#98a1ad", dashed: true, radius: 0 };

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = "system-ui, sans-serif";
Chart.defaults.plugins.legend.labels.boxHeight = 1;
Chart.defaults.plugins.legend.labels.boxWidth = 14;

function appendElement(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function formatValue(value, digits = 5) {
  if (value === null) return "–";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (Array.isArray(value)) return value.map((item) => formatValue(item)).join(", ");
  if (typeof value !== "number") return value;
  const magnitude = Math.abs(value);
  if (magnitude >= 1e12 || (magnitude > 0 && magnitude < 1e-3)) return Number(value.toPrecision(3)).toExponential();
  return value.toLocaleString("en", magnitude >= 1e4 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits });
}

const formatName = (name) => name.replaceAll("_", " ");

function drawSummary(entries) {
  for (const [name, value] of entries) {
    const item = appendElement(document.querySelector("dl"), "div");
    appendElement(item, "dt", formatName(name));
    appendElement(item, "dd", formatValue(value, name.endsWith("seconds") ? 3 : 7));
  }
}

function appendSection(title, caption) {
  const section = appendElement(document.querySelector("main"), "section");
  appendElement(section, "h2", title);
  appendElement(section, "p", caption);
  return section;
}

/** Returns the cells below the header, row by row. */
function appendTable(section, header, rows) {
  section.classList.toggle("wide", header.length > 7);
  const element = appendElement(section, "table");
  const headerRow = appendElement(element, "tr");
  for (const name of header) appendElement(headerRow, "th", name);
  return rows.map((row) => {
    const line = appendElement(element, "tr");
    return row.map((value) => appendElement(line, "td", formatValue(value, 4)));
  });
}

function drawTable(title, caption, records) {
  if (records?.length) appendTable(appendSection(title, caption), Object.keys(records[0]).map(formatName), records.map(Object.values));
}

function drawChart(title, caption, configuration) {
  const frame = appendElement(appendSection(title, caption), "div");
  frame.className = "plot";
  const canvas = appendElement(frame, "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", title);
  new Chart(canvas, configuration);
}

/** `log` selects a logarithmic scale, and `isInteger` integer ticks. Other properties are passed to Chart.js. */
function makeAxis({ title, log = false, isInteger = false, ...rest }) {
  const formatTick = (value, index, ticks) => {
    const spansDecades = log && Math.abs(Math.log10(ticks.at(-1).value / ticks[0].value)) > 1.5;
    const power = Math.log10(value);
    return spansDecades && Math.abs(power - Math.round(power)) > 1e-9 ? null : formatValue(value);
  };
  return {
    type: log ? "logarithmic" : "linear",
    title: { display: true, text: title },
    grid: { color: "#edf0f4" },
    ticks: { callback: formatTick, maxRotation: 0, ...(isInteger && { precision: 0 }) },
    ...rest,
  };
}

/** The records in which both fields are non-null. */
function selectPoints(records, x, y) {
  return records.filter((row) => row[x] !== null && row[y] !== null).map((row) => ({ x: row[x], y: row[y] }));
}

/** Draws nothing if only reference lines have points. A series without a label is omitted from the legend. */
function drawLines(title, caption, x, y, series) {
  const isInDomain = (point) => (!x.log || point.x > 0) && (!y.log || point.y > 0);
  const visibleSeries = series.map((entry) => ({ ...entry, data: entry.data.filter(isInDomain) })).filter((entry) => entry.data.length);
  if (visibleSeries.every((entry) => entry.color === REFERENCE_LINE.color)) return;
  const datasets = visibleSeries.map(({ color, dashed, radius, ...rest }, index) => ({
    showLine: true,
    borderColor: color ?? COLORS[index % COLORS.length],
    backgroundColor: color ?? COLORS[index % COLORS.length],
    borderWidth: dashed ? 1 : 2,
    borderDash: dashed ? [5, 4] : [],
    pointRadius: radius ?? (rest.data.length > 60 ? 0 : 2.5),
    ...rest,
  }));
  const legend = { display: visibleSeries.some((entry) => entry.label), labels: { filter: (item) => item.text } };
  drawChart(title, caption, {
    type: "scatter",
    data: { datasets },
    options: { scales: { x: makeAxis(x), y: makeAxis(y) }, plugins: { legend } },
  });
}

function drawBars(title, caption, labels, values, valueAxis) {
  const backgroundColor = values.map((value) => COLORS[value < 0 ? 1 : 0]);
  const names = { grid: { display: false }, ticks: { autoSkip: false, font: { size: 11 } } };
  drawChart(title, caption, {
    type: "bar",
    data: { labels, datasets: [{ data: values, backgroundColor }] },
    options: { indexAxis: "y", scales: { x: makeAxis(valueAxis), y: names }, plugins: { legend: { display: false } } },
  });
}
