/* Numbers and names as people read them, in the words and units of the text reports. */
/* exported format, sum */
"use strict";

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

const format = {
  count: number => number.toLocaleString("en-US"),
  counted: (number, noun) => `${format.count(number)} ${noun}${number === 1 ? "" : "s"}`,
  hex: number => `0x${number.toString(16)}`,
  share: (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`,
  duration: ns => format.scaled(ns, ["ns", "us", "ms", "s"]),
  seconds: (ns, finestNs) => (ns / 1e9).toFixed(Math.max(0, 9 - Math.floor(Math.log10(finestNs)))),
  bytes: bytes => format.scaled(bytes, ["B", "KB", "MB", "GB", "TB"]),

  scaled(number, units) {
    let unit = 0;
    for (; number >= 999.5 && unit + 1 < units.length; unit++) {
      number /= 1000;
    }
    const rounded = number >= 100 ? Math.round(number) : Number(number.toPrecision(3));
    return `${rounded} ${units[unit]}`.trim();
  },

  amount: number => format.scaled(number, ["", "k", "M", "G", "T"]),
  pattern: ({main_pattern: pattern, stride}) =>
    pattern && stride ? `${pattern}, ${format.count(stride)} B` : pattern,

  /* As the folded stacks have it. */
  object: ({data, holder, alloc_caller: caller}) =>
    holder ? `${holder} @ ${data}` : caller ? `${data} from ${caller}` : data,

  latency(latency, unit) {
    if (unit !== "ns") {
      return `${format.count(Math.round(latency))} ${unit}`;
    }
    return `${latency < 0.1 ? "<0.1" : latency.toFixed(latency < 9.95 ? 1 : 0)} ns`;
  },

  /* Of an object or a line of code. Each is null if it is not known. */
  behaviour(row, event) {
    const {mean_latency: latency, main_level: level} = row;
    if (row.mixed) {
      return {latency: "mixed", level: null, pattern: format.pattern(row)};
    }
    return {
      latency: latency && format.latency(latency, row.latency_unit),
      level: level && event.is_clock ? level.replace(/ hit$/, "") : level,
      pattern: format.pattern(row),
    };
  },

  leftOut: ({rows, total}, noun, whole) =>
    `The page leaves out ${format.counted(total - rows.length, `smaller ${noun}`)}, with ` +
    `${format.share(whole - sum(rows, row => row.cost), whole)} of the cost.`,

  /* In a table, whose heading has the unit. */
  bareCost: (cost, event) => event.cost_unit === "ns" ? format.duration(cost) : format.amount(cost),

  cost: (cost, event) =>
    format.bareCost(cost, event) + (event.cost_unit === "ns" ? "" : ` ${event.cost_unit}`),

  /* A long name without its template arguments, which would hide the function at its end. */
  brief(name) {
    const innermost = /(?<=\w)(?<!operator)<[^<>]*>/g;
    while (name.length > 40 && name.match(innermost)) {
      name = name.replace(innermost, "‹…›");
    }
    return name.replace(/‹…›/g, "<…>");
  },

  /* A long type without its namespaces too, for a narrow column. */
  briefType: name => format.brief(name.length > 20 ? name.replace(/\b\w+::/g, "") : name),
};
