/* Numbers and names as people read them. */
/* exported format, sum */
"use strict";

const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

const format = {
  count: number => number.toLocaleString("en-US"),
  counted: (number, noun) => `${format.count(number)} ${noun}${number === 1 ? "" : "s"}`,
  hex: number => `0x${number.toString(16)}`,
  share: (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(1)}%`,
  duration: ns => format.scaled(ns, 1000, ["ns", "µs", "ms", "s"]),
  seconds: (ns, finestNs) => (ns / 1e9).toFixed(Math.max(0, 9 - Math.floor(Math.log10(finestNs)))),
  bytes: bytes => format.scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]),

  scaled(number, base, units) {
    let unit = 0;
    for (; number >= base && unit + 1 < units.length; unit++) {
      number /= base;
    }
    const rounded = number >= 100 ? Math.round(number) : Number(number.toPrecision(3));
    return `${rounded} ${units[unit]}`.trim();
  },

  amount: number => format.scaled(number, 1000, ["", "k", "M", "G", "T"]),
  pattern: ({main_pattern: pattern, stride}) =>
    pattern && stride ? `${pattern}, ${format.count(stride)} B` : pattern,

  /* As the folded stacks have it. */
  object: ({data, holder, alloc_caller: caller}) =>
    holder ? `${holder} @ ${data}` : caller ? `${data} from ${caller}` : data,

  /* Of a row that has one. Cycles go without their unit. */
  latency({mean_latency: latency, latency_unit: unit, mixed: isMixed}) {
    if (isMixed) {
      return "mixed";
    }
    if (unit !== "ns") {
      return latency.toFixed(0);
    }
    return `${latency < 0.1 ? "<0.1" : latency.toFixed(latency < 9.95 ? 1 : 0)} ns`;
  },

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
