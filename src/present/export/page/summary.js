/* An object's figures and advice. */
/* exported summaryPanel, adviceParagraph */
/* global format, element, panel, facts, withCode */
"use strict";

const MOST_TYPES_NAMED = 8;

function adviceParagraph({symbol, cost, text}, event) {
  return element("p.advice", {}, element("b", {}, "Advice: "),
    element("code", {}, format.brief(symbol)), ` (${format.share(cost, event.cost)}) `,
    ...withCode(`${text}.`));
}

function otherTypes({types, type_count: count}) {
  const named = types.slice(1, MOST_TYPES_NAMED), more = count - 1 - named.length;
  const rest = more ? ` and ${format.count(more)} more` : "";
  return named.length ? named.map(format.briefType).join(", ") + rest : null;
}

function summaryPanel(object, event) {
  const isHeap = object.kind === "heap", estimated = event.is_clock ? " (estimated)" : "";
  const {latency, level, pattern} = format.behaviour(object, event);
  return panel("summary", object.name, null, facts({
    Overhead: format.share(object.cost, event.cost),
    Cost: format.cost(object.cost, event),
    Samples: format.count(object.samples),
    Loads: object.loads ? format.count(object.loads) : null,
    Stores: object.stores ? format.count(object.stores) : null,
    [`Mean Lat${estimated}`]: latency,
    [`Level${estimated}`]: level,
    "Accesses (estimated)": object.accesses && format.amount(object.accesses),
    Pattern: pattern,
    Footprint: object.footprint && format.bytes(object.footprint),
    Kind: object.isData ? object.kind : null,
    [isHeap ? "Largest block" : "Size"]: object.size && format.bytes(object.size),
    Holder: object.holder,
    [isHeap ? "Allocated in" : "Declared in"]: object.function && format.brief(object.function),
    Through: object.container && format.brief(object.container),
    "Called from": object.alloc_caller,
    In: isHeap || object.data_object === object.data ? null : object.data_object,
    Type: object.type,
    "Other types": otherTypes(object),
  }), ...object.advice.map(advice => adviceParagraph(advice, event)));
}
