/* The parts that panels are built from. Strings always become text, never markup. */
/* exported element, panel, note, facts, choices, showTipOver, column, table, byteGrid */
/* global format */
"use strict";

const LINE_BYTES = 64;

/* element("p.note", {title: "..."}, "text", child). Children that are null are left out. */
function element(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  const {style = {}, ...others} = properties;
  node.classList.add(...classes);
  Object.entries(style).forEach(([name, value]) => node.style.setProperty(name, value));
  node.append(...children.filter(child => child !== null));
  return Object.assign(node, others);
}

const note = (...content) => element("p.note", {}, ...content);

function panel(name, title, control, ...content) {
  return element(`section.${name}`, {},
    element("div.title", {}, element("h2", {}, title), control), ...content);
}

/* Leaves out the facts whose value is null. */
function facts(values) {
  return element("dl.facts", {}, ...Object.entries(values).map(([name, value]) =>
    value === null ? null : element("div", {}, element("dt", {}, name), element("dd", {}, value))));
}

/* A button for each item, of which the first is chosen at once. */
function choices(items, labelOf, onChoose) {
  const buttons = items.map((item, i) => element("button", {onclick: () => choose(i)},
    labelOf(item)));
  function choose(index) {
    buttons.forEach((button, i) => button.setAttribute("aria-pressed", i === index));
    onChoose(items[index]);
  }
  choose(0);
  return element("div.choices", {hidden: items.length < 2}, ...buttons);
}

/* textAt(mouseEvent) gives the tip's text, or null for none. */
function showTipOver(node, textAt) {
  const tip = document.getElementById("tip");
  node.addEventListener("mousemove", mouse => {
    tip.textContent = textAt(mouse);
    tip.hidden = !tip.textContent;
    const {clientWidth, clientHeight} = document.documentElement;
    const isLow = mouse.clientY + 16 + tip.offsetHeight > clientHeight;
    tip.style.left = "0";
    tip.style.left = `${Math.min(mouse.clientX + 12, clientWidth - tip.offsetWidth - 4)}px`;
    tip.style.top = `${mouse.clientY + (isLow ? -8 - tip.offsetHeight : 16)}px`;
  });
  for (const type of ["mouseleave", "click"]) {
    node.addEventListener(type, () => tip.hidden = true);
  }
  return node;
}

/* Rows of one cache line each: {label, spans: [{offset, size, text, tip, strength, isUnused}]}.
 * A span covers the ones before it. */
function byteGrid(rows) {
  const ticks = Array.from({length: 8}, (_, i) => element("div.tick", {}, `+${8 * i}`));
  const cells = rows.flatMap(({label, spans}, i) => [
    element("div.label", {style: {"grid-row": i + 2}}, label),
    ...spans.map(span => showTipOver(element(span.isUnused ? "div.span.unused" : "div.span", {
      style: {
        "grid-row": i + 2,
        "grid-column": `${span.offset + 2} / ${Math.min(span.offset + span.size, LINE_BYTES) + 2}`,
        "--strength": span.strength ? 0.12 + 0.78 * span.strength : 0,
      },
    }, span.text), () => span.tip)),
  ]);
  return element("div.bytes", {}, element("div.label", {}), ...ticks, ...cells);
}

/* A column has the value that sorts a row, and the text that shows the value. */
const column = {
  name: (title, key) => ({title, kind: "name", key, show: format.brief}),
  type: (title, key) => ({title, kind: "name", key, show: format.briefType}),
  word: (title, key, width) => ({title, width, kind: "word", key, show: word => word}),
  number: (title, key, show = format.count) => ({title, width: "5.4em", kind: "number", key, show}),
  cost: event => column.number(event.cost_unit === "cycles" ? "Cycles" : "Cost", "cost",
    cost => format.bareCost(cost, event)),
  latency: () => column.number("Latency", "mean_latency", (_, row) => format.latency(row)),
  level: () => ({...column.word("Level", "main_level", "7.2em"),
    show: (level, row) => row.mixed ? "" : level.replace(/ hit$/, "")}),
  share: whole => ({...column.number("Share", "cost", cost => format.share(cost, whole)),
    kind: "share"}),
};

/* Where `file.c:12` does not fit, the file gives way. */
function keepingLineNumber(text) {
  const [, file, number] = text.match(/^(.+)(:\d+)$/) || [];
  return file ? element("div.place", {}, element("span", {}, file), number) : text;
}

function tableCell({kind, key, show}, row) {
  const value = row[key], text = value === null ? "" : show(value, row);
  return element(`td.${kind}`, {
    title: kind === "name" ? value || "" : "",
    style: kind === "share" ? {"--share": text} : {},
  }, keepingLineNumber(text));
}

function compareValues(a, b, direction) {
  if (a === null || b === null) {
    return (a === null) - (b === null);
  }
  return direction * (typeof a === "string" ? a.localeCompare(b, "en", {numeric: true}) : a - b);
}

function makeChoosable(line, choose) {
  line.tabIndex = 0;
  line.onclick = choose;
  line.onkeydown = key => {
    const target = {
      Enter: line, ArrowUp: line.previousElementSibling, ArrowDown: line.nextElementSibling,
    }[key.key];
    if (target) {
      key.preventDefault();
      target.focus();
      target.click();
    }
  };
}

/* Sorts by a click on a heading. Columns in which every row is null are left out. The table has
 * two more methods: keep(predicate) filters it, and mark(row) shows a row as the chosen one. */
function table(allColumns, rows, onChoose) {
  const columns = allColumns.filter(({key}) => rows.some(row => row[key] !== null));
  const lines = new Map(rows.map(row =>
    [row, element("tr", {}, ...columns.map(each => tableCell(each, row)))]));
  const body = element("tbody", {}), order = [...rows];
  let isKept = () => true;
  const refill = () => body.replaceChildren(...order.filter(isKept).map(row => lines.get(row)));

  function sortBy({kind, key}, heading) {
    const before = heading.getAttribute("aria-sort");
    const rises = before ? before === "descending" : kind === "name" || kind === "word";
    headings.forEach(other => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", rises ? "ascending" : "descending");
    order.sort((a, b) => compareValues(a[key], b[key], rises ? 1 : -1));
    refill();
  }
  const headings = columns.map((each, i) => element(`th.${each.kind}`,
    {style: {width: each.width || "auto"}, onclick: () => sortBy(each, headings[i])},
    element("button", {}, each.title)));

  if (onChoose) {
    lines.forEach((line, row) => makeChoosable(line, () => onChoose(row)));
  }
  refill();
  return element("table", {
    keep(predicate) {
      isKept = predicate;
      refill();
    },
    mark: chosen => lines.forEach((line, row) => line.setAttribute("aria-current", row === chosen)),
  }, element("thead", {}, element("tr", {}, ...headings)), body);
}
