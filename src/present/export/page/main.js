/* Reads the profile, lists an event's objects and lines, and shows the one that is chosen. */
/* global format, state, hideTip, byId, narrow, element, note, paragraphs, choices */
/* global withCode */
/* global readObjects, objectList, slowestList, lineList, summaryPanel, adviceParagraph */
/* global latencyPanel, usesPanel, heatPanel, layoutPanel, flamePanel, linePanels */
"use strict";

const NO_CHOICE =
  {object: null, line: null, sample: null, view: null, type: null, stacks: null, zoom: null};

const profile = JSON.parse(byId("profile").textContent);
const objects = readObjects(profile);
/* With a margin, or the last sample's cell might start at the edge. */
const run = {from: profile.first_ns, length: (profile.last_ns - profile.first_ns) * 1.005 + 10};
/* The event on show: its rows, their lists, and what the detail is of. */
let shown = null;

function objectPanels(object, event) {
  if (!object.detail) {
    return [summaryPanel(object, event), note("The page has no room for more on this object. " +
      "To see it, export again with --where data=NAME.")];
  }
  return [summaryPanel(object, event), latencyPanel(object, event),
    usesPanel(object, event), heatPanel(object, event, run),
    layoutPanel(object, event), flamePanel(object, event)].filter(Boolean);
}

/* With no choice, it is the top row. */
function showChoice() {
  const {event, lines, samples, kept} = shown;
  const line = state.item("line", lines), sample = state.item("sample", samples);
  const asked = sample ? objects[sample.object] : state.item("object", objects);
  const row = line || (shown.objects.includes(asked) ? asked
    : sample ? null : kept[0] || shown.objects[0]);
  shown.objectList.mark(row);
  shown.lineList.mark(row);
  shown.slowestList.mark(sample);
  byId("panels").replaceChildren(...line ? linePanels(line, profile.accesses.rows)
    : row ? objectPanels(row, event) : [sample ? note("The page has no room for its data.") : ""]);
  shown.row = row;
}

/* The detail may be beside the lists and scrolled away, or below them. */
function revealDetail() {
  const detail = byId("detail"), {top} = detail.getBoundingClientRect();
  if (top < 0 || detail.offsetTop > byId("lists").offsetTop + byId("lists").offsetHeight - 1) {
    detail.scrollIntoView();
  }
}

/* Returns a table's onChoose. choiceOf(row) gives the state. */
const chooser = choiceOf => (row, how) => {
  const choice = choiceOf(row);
  if (Object.entries(choice).some(([name, value]) => state.get(name) !== String(value))) {
    state[how === "step" ? "amend" : "advance"]({...NO_CHOICE, ...choice});
    showChoice();
  }
  if (how === "enter") {
    byId("detail").focus({preventScroll: true});
  }
  if (how !== "step" || byId("detail").getBoundingClientRect().top < 0) {
    hideTip();
    revealDetail();
  }
};

function backToList() {
  const marked = [...document.querySelectorAll("[aria-current=true]")].pop() || byId("filter");
  marked.focus({preventScroll: true});
  marked.scrollIntoView({block: "nearest"});
}

function applyFilter() {
  shown.kept = shown.objectList.filter(byId("filter").value);
  byId("object-count").textContent = shown.objectList.describe(shown.kept);
}

function filterByHand() {
  applyFilter();
  const stays = !shown.kept.length || shown.kept.includes(shown.row);
  const row = stays ? shown.row : shown.kept[0], isObject = shown.objects.includes(row);
  state.amend({...!stays && NO_CHOICE, object: isObject ? row.rank : null});
  state.amend({filter: byId("filter").value});
  if (!stays) {
    showChoice();
  }
}

function showLists(event) {
  const own = objects.filter(object => object.event === event.index);
  const lines = profile.lines.rows.filter(line => line.event === event.name);
  const samples = profile.slowest.rows.filter(sample => sample.event === event.index);
  const chooseObject = chooser(object => ({object: object.rank}));
  shown = {
    event, objects: own, lines, samples,
    objectList: objectList(own, event, chooseObject),
    slowestList: slowestList(samples, objects, chooser(row => ({sample: samples.indexOf(row)}))),
    lineList: lineList(lines, event, chooser(row => ({line: lines.indexOf(row)}))),
  };
  byId("objects").replaceChildren(shown.objectList);
  byId("not-data").replaceChildren(...own.filter(object => !object.isData).map(object =>
    element("button", {onclick: () => chooseObject(object, "click")},
      `${object.name} ${format.share(object.cost, event.cost)}`)));
  byId("slowest").replaceChildren(shown.slowestList);
  byId("slow-list").hidden = !samples.length;
  byId("lines").replaceChildren(lines.length ? shown.lineList : "");
  const elsewhere = profile.lines.rows.length - lines.length;
  const missing = profile.lines.total - profile.lines.rows.length;
  byId("line-notes").replaceChildren(...paragraphs(profile.line_notes),
    elsewhere ? note(`Other events have ${format.counted(elsewhere, "line")}.`) : "",
    missing ? note(...withCode(`\`memprof sharing\` has ${format.counted(missing, "more line")}.`))
      : "");
}

function showEvent(event) {
  showLists(event);
  const placed = shown.objects.flatMap(object => object.advice);
  byId("notes").replaceChildren(...paragraphs(event.notes), ...profile.advice.rows
    .filter(advice => advice.event === event.index && !placed.includes(advice))
    .map(advice => adviceParagraph(advice, event)));
  byId("filter").value = state.get("filter") || "";
  applyFilter();
  showChoice();
}

function showState() {
  const {rows: events, total} = profile.events, missing = total - events.length;
  const event = state.item("event", events) || events[0];
  byId("events").replaceChildren(choices(events.map(({name}) => name), events.indexOf(event), i => {
    state.advance({...NO_CHOICE, event: i || null});
    showEvent(events[i]);
  }), missing ? note(`The page leaves out ${format.counted(missing, "more event")}.`) : "");
  showEvent(event);
}

function showHeading() {
  const {rows: [recording], total} = profile.recordings, {warnings} = profile;
  const title = recording.command || recording.name;
  document.title = `${title} - memprof`;
  byId("command").textContent = title;
  byId("origin").textContent = [
    recording.name + (total > 1 ? ` and ${format.counted(total - 1, "more recording")}` : ""),
    recording.hostname,
    recording.cpu_model,
  ].filter(Boolean).join(" · ");
  byId("recording-notes").append(...paragraphs(profile.notes));
  Object.assign(byId("warnings"), {hidden: !warnings.total, open: !narrow.matches}).append(
    element("summary", {}, `${format.counted(warnings.total, "warning")} about the recording`),
    element("div", {}, ...paragraphs(warnings)));
  byId("quotes").append(...withCode(profile.quoted_lines
    ? `This page quotes ${format.counted(profile.quoted_lines, "line")} of source. ` +
      "`memprof export --no-source` makes one with none." : ""));
}

/* Esc undoes a zoom, and else leaves the detail. */
function onEscape({key, target}) {
  const reset = byId("reset-zoom");
  if (key !== "Escape" || target === byId("filter")) {
    return;
  }
  if (reset && !reset.disabled) {
    reset.click();
  } else if (byId("detail").contains(target)) {
    backToList();
  }
}

showHeading();
if (profile.events.rows.length) {
  byId("filter").oninput = filterByHand;
  byId("back").onclick = backToList;
  addEventListener("keydown", onEscape);
  narrow.addEventListener("change", showState);
  state.follow(showState);
  if (Object.keys(NO_CHOICE).some(state.get)) {
    revealDetail();
  }
} else {
  byId("notes").append("There are no samples.");
  document.querySelector("main").hidden = true;
}
