/* Reads the profile, lists an event's objects and lines, and shows the one that is chosen. */
/* global format, sum, element, panel, note, facts, choices, column, table */
/* global heatPanel, layoutPanel, flamePanel, lineTable, linePanels */
"use strict";

const byId = id => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
/* With a margin, or the last sample's cell might start at the edge. */
const run = {from: profile.first_ns, length: (profile.last_ns - profile.first_ns) * 1.005 + 10};
const holders = new Map();
profile.objects.rows.forEach(({event, holder}) =>
  holders.set(`${event} ${holder}`, holders.has(`${event} ${holder}`) ? "shared" : "sole"));
const objects = profile.objects.rows.map((object, rank) => ({
  ...object,
  label: labelOf(object),
  /* The list is narrow, and a holder of one object says enough. */
  name: holders.get(`${object.event} ${object.holder}`) === "sole" && object.holder ||
    labelOf(object),
  types: object.type_count > 1 ? `${object.type} +${object.type_count - 1}` : object.type,
  detail: profile.details[rank],
}));

/* Many functions have a local of one name, and many binaries a section. */
function labelOf(object) {
  const {data, kind, function: owner, data_object: binary} = object;
  const scope = kind === "heap" ? null : owner || (/^\(in /.test(data) ? binary : null);
  return (format.object(object) || "(no address)") + (scope ? ` · ${scope}` : "");
}

function behaviourFacts(object, event) {
  if (object.latency_unit === "cycles") {
    return {"Mean latency": `${object.mean_latency.toFixed(1)} cycles`, Level: object.main_level};
  }
  return {
    "Estimated accesses": object.accesses && format.amount(object.accesses),
    "Estimated latency": object.mixed || object.mean_latency ? format.latency(object) : null,
    [event.is_clock ? "Estimated level" : "Level"]: object.mixed ? null : object.main_level,
  };
}

function summaryPanel(object, event) {
  const isHeap = object.kind === "heap";
  return panel("summary", object.label, null, facts({
    Cost: `${format.cost(object.cost, event)} (${format.share(object.cost, event.cost)})`,
    Samples: format.count(object.samples),
    Loads: object.loads ? format.count(object.loads) : null,
    Stores: object.stores ? format.count(object.stores) : null,
    ...behaviourFacts(object, event),
    Pattern: format.pattern(object),
    Footprint: object.footprint && format.bytes(object.footprint),
    Kind: object.kind,
    [isHeap ? "Largest block" : "Size"]: object.size && format.bytes(object.size),
    [isHeap ? "Allocated in" : "Declared in"]: object.function,
    "Called from": object.alloc_caller,
    In: isHeap || object.data_object === object.data ? null : object.data_object,
    [object.type_count > 1 ? `Costliest of ${object.type_count} types` : "Type"]: object.type,
  }));
}

function usesPanel(object, event) {
  const {rows, total} = object.detail.uses;
  return panel("uses", "Code that touches it", null, element("div.scroll", {}, table([
    column.share(object.cost),
    column.cost(event),
    column.name("Function", "symbol"),
    column.name("Line", "srcline"),
    ...object.type_count > 1 ? [column.type("Type", "type")] : [],
    column.name("Member", "member"),
    {...column.number("Accesses", "accesses", format.amount), width: "6.2em"},
    column.latency(),
    column.level(),
    {...column.word("Pattern", "main_pattern", "11.5em"), show: (_, row) => format.pattern(row)},
  ], rows)), total > rows.length ? note(leftOut(total, rows, "row", object.cost)) : null);
}

function objectPanels(object, event) {
  if (!object.detail) {
    return [summaryPanel(object, event), note("The page has no room for more on this object. " +
      "To see it, export again with --where data=NAME.")];
  }
  return [summaryPanel(object, event), heatPanel(object, event, run), layoutPanel(object, event),
    flamePanel(object, event), usesPanel(object, event)].filter(Boolean);
}

function leftOut(total, rows, noun, whole) {
  return `The page leaves out ${format.counted(total - rows.length, `smaller ${noun}`)}, with ` +
    `${format.share(whole - sum(rows, row => row.cost), whole)} of the cost.`;
}

function filterObjects(list, rows, event) {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const matches = object => {
    const text = [object.label, object.type, object.kind, object.function, object.data_object,
      object.alloc_caller];
    return words.every(word => text.join(" ").toLowerCase().includes(word));
  };
  const kept = rows.filter(matches);
  list.keep(matches);
  const isCut = rows.length < event.object_count;
  byId("object-count").textContent = `${format.counted(kept.length, "object")}, with ` +
    `${format.share(sum(kept, object => object.cost), event.cost)} of the cost. ` +
    (isCut ? leftOut(event.object_count, rows, "object", event.cost) : "");
}

function showEvent(event) {
  const rows = objects.filter(object => object.event === event.index);
  const lines = profile.lines.rows.filter(line => line.event === event.name);
  const show = (row, panels) => {
    objectList.mark(row);
    lineList.mark(row);
    byId("detail").replaceChildren(...panels);
  };
  const showObject = object => show(object, objectPanels(object, event));
  const showLine = line => show(line, linePanels(line, profile.accesses.rows));
  const lineList = lineTable(lines, event, showLine);
  /* The list has no room for both the level and the kind. */
  const hasLevels = event.is_clock && rows.some(object => object.main_level);
  const objectList = table([
    column.share(event.cost),
    column.cost(event),
    column.name("Data", "name"),
    {...column.type("Type", "types"), width: hasLevels ? "20%" : "27%"},
    hasLevels ? column.level() : column.word("Kind", "kind", "6em"),
    column.latency(),
  ], rows, showObject);

  byId("notes").replaceChildren(...event.notes.rows.map(({text}) => element("p", {}, text)));
  byId("objects").replaceChildren(objectList);
  byId("filter").oninput = () => filterObjects(objectList, rows, event);
  filterObjects(objectList, rows, event);
  const missing = profile.lines.total - profile.lines.rows.length;
  byId("lines").replaceChildren(lines.length || missing ? lineList : note("None found."),
    missing ? note(`\`memprof sharing\` has ${format.counted(missing, "more line")}.`) : "");

  const first = rows.find(object => object.data_object !== null) || rows[0];
  show(first, first ? objectPanels(first, event) : []);
}

function showPage() {
  const {rows: [recording], total} = profile.recordings;
  const title = recording.command || recording.name;
  document.title = `${title} - memprof`;
  byId("command").textContent = title;
  byId("origin").textContent = [
    recording.name + (total > 1 ? ` and ${format.counted(total - 1, "more recording")}` : ""),
    recording.hostname,
    recording.cpu_model,
  ].filter(Boolean).join(" · ");
  byId("recording-notes").append(...profile.notes.rows.map(({text}) => element("p", {}, text)));
  const events = profile.events.rows, missing = profile.events.total - events.length;
  if (events.length) {
    byId("events").append(choices(events, event => event.name, showEvent),
      missing ? note(`The page leaves out ${format.counted(missing, "more event")}.`) : "");
  } else {
    byId("notes").append("There are no samples.");
  }
}

showPage();
