/* An object's cost by latency and level, and the list of an event's slowest samples. */
/* exported latencyPanel, slowestList */
/* global format, sum, withTip, element, panel, note, column, table */
"use strict";

/* From near to far. The first that matches counts. */
const LEVEL_COLOURS = [
  [/remote/i, "#9558c9"], [/L3 or RAM/, "#ee7f3b"], [/RAM|PMEM|CXL/, "#d8433b"],
  [/miss/, "#b5714f"], [/LFB/, "#4d8fdc"], [/L3/, "#e5b436"], [/L1 or L2/, "#62b467"],
  [/L2/, "#9dbb43"], [/L1/, "#2fa597"], [/./, "#c76fa8"],
];
/* About a hit in L1, so that one bar alone is seen to be slow or quick. */
const AXIS_STARTS = {ns: 1, cycles: 5};

const levelColour = level =>
  level === null ? "#939ba7" : LEVEL_COLOURS.find(([pattern]) => pattern.test(level))[1];
const costOf = bins => sum(bins, bin => bin.cost);
const rangeOf = ({from, below, unit}) => `${format.count(from)}-${format.count(below)} ${unit}`;

/* Arrays of the bins with one key, costliest first. */
function binsBy(bins, keyOf) {
  const groups = new Map(bins.map(bin => [keyOf(bin), []]));
  bins.forEach(bin => groups.get(keyOf(bin)).push(bin));
  return [...groups.values()].sort((a, b) => costOf(b) - costOf(a));
}

/* Of the empty buckets too. They are 1, 2 and 5 times the powers of ten. */
function bucketBounds(bins) {
  const bounds = [Math.min(AXIS_STARTS[bins[0].unit], ...bins.map(bin => bin.from))];
  for (let last = bounds[0]; bins.some(bin => bin.below > last); bounds.push(last)) {
    last = Number((last * (last.toExponential().startsWith("2") ? 2.5 : 2)).toPrecision(1));
  }
  return bounds;
}

function histogram(bins, object, event) {
  const bounds = bucketBounds(bins), peak = costOf(binsBy(bins, bin => bin.from)[0]);
  const describe = bucket => [rangeOf(bucket[0]), ...bucket.map(bin =>
    `${bin.level || "No level"}: ${format.counted(bin.samples, "sample")}, ` +
    `${format.cost(bin.cost, event)}, up to ${format.latency(bin.highest, bin.unit)}`)].join("\n");
  const segment = bin => element("span", {
    style: {"--part": bin.cost / (peak || 1), background: levelColour(bin.level)},
  });
  const bar = bucket => bucket.length
    ? withTip(element("div.bar", {}, ...bucket.map(segment),
      format.share(costOf(bucket), object.cost)), () => describe(bucket))
    : element("div.bar", {});
  const end = bounds.pop();
  return element("div.histogram", {},
    ...bounds.map(from => element("div", {}, bar(bins.filter(bin => bin.from === from)),
      element("div.bound", {}, format.amount(from)))),
    element("div.bound", {}, `${format.amount(end)} ${bins[0].unit}`));
}

function levelLegend(bins, object) {
  return element("p.levels", {}, "Cost by level:", ...binsBy(bins, bin => bin.level).map(level =>
    element("span", {style: {"--colour": levelColour(level[0].level)}},
      `${level[0].level} ${format.share(costOf(level), object.cost)}`)));
}

function slowestOf(bins) {
  const {highest, unit, level} = bins.reduce((a, b) => b.highest > a.highest ? b : a);
  return `Slowest: ${format.latency(highest, unit)}${level ? `, ${level}` : ""}.`;
}

/* Null for an object with neither a latency nor a level. */
function latencyPanel(object, event) {
  const {rows, total} = object.detail.latencies;
  const timed = rows.filter(bin => bin.unit), placed = rows.filter(bin => bin.level);
  if (!rows.length) {
    return null;
  }
  const remarks = [
    timed.length && (event.is_clock ? "Each is an instruction's mean." : slowestOf(timed)),
    total > rows.length ? format.leftOut({rows, total}, "bar", object.cost)
      : timed.length && costOf(timed) < 0.999 * object.cost &&
        `${format.share(object.cost - costOf(timed), object.cost)} of the cost has no latency.`,
  ];
  return panel("latency",
    (timed.length ? "Cost by latency" : "Levels") + (event.is_clock ? " (estimated)" : ""),
    note(remarks.filter(Boolean).join(" ")), timed.length ? histogram(timed, object, event) : null,
    placed.length ? levelLegend(placed, object) : null);
}

function slowestList(samples, objects, onChoose) {
  for (const sample of samples) {
    sample.name = objects[sample.object] ? objects[sample.object].name : sample.data;
    sample.code = [format.brief(sample.symbol), sample.srcline].filter(Boolean).join(" · ");
  }
  const tip = ({addr, time_ns: ns}) => `${addr || "No address"}, at ${format.seconds(ns, 1000)} s`;
  return table([
    [column.number("Latency", "cycles", cycles => format.latency(cycles, "cycles")),
      column.level()],
    [{...column.name("Data", "name"), tip}, column.name("Symbol", "code")],
  ], samples, onChoose);
}
