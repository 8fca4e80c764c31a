// Where the time went, for one run or for each back end.

import { byId, make } from "./dom.js";

const OVERHEAD = ["queue", "decode", "upload", "download", "encode"];

export const milliseconds = (ms) => `${ms.toFixed(ms < 1 ? 2 : ms < 100 ? 1 : 0)} ms`;

// Only the stages that take a fair share of `longest` are named.
export function stageBar(stages, longest = 0) {
  const total = stages.reduce((sum, stage) => sum + stage.ms, 0);
  const segment = ({ name, ms }) => {
    const words = ms > 0.06 * Math.max(total, 2 * longest) ? [name, milliseconds(ms)] : [];
    const about = {
      title: `${name} ${milliseconds(ms)}`,
      className: OVERHEAD.includes(name) ? "overhead" : "",
    };
    const span = make("span", about, ...words.map((word) => make("i", {}, word)));
    span.style.flexGrow = (1000 * ms) / total;
    return span;
  };
  return make("div", { className: "stages" }, ...stages.map(segment));
}

export function showComparison(rows) {
  const agrees = (row) => row.digest === rows[0].digest;
  const slowest = Math.max(...rows.map((row) => row.total_ms));
  const line = (row) => {
    const bar = stageBar(row.stages, slowest);
    bar.style.width = `${Math.max((100 * row.total_ms) / slowest, 1)}%`;
    const steps = row.stages
      .filter((stage) => !OVERHEAD.includes(stage.name))
      .reduce((sum, stage) => sum + stage.ms, 0);
    const cells = [
      row.backend,
      milliseconds(steps),
      milliseconds(row.total_ms),
      row.digest.slice(0, 8),
      bar,
    ];
    return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
  };
  const head = make(
    "tr",
    {},
    ...["Back end", "Steps", "In all", "Checksum", "Stages"].map((title) =>
      make("th", { scope: "col" }, title),
    ),
  );
  const others = rows.filter((row) => !agrees(row)).map((row) => row.backend);
  byId("verdict").className = others.length === 0 ? "same" : "error";
  byId("verdict").textContent =
    others.length === 0
      ? "The results are identical, bit for bit."
      : `The results differ: ${others.join(" and ")} against ${rows[0].backend}.`;
  byId("comparison").replaceChildren(make("table", {}, head, ...rows.map(line)));
}
