/* Tables that sort by a click on a heading, and whose rows can be chosen by mouse or by key. */
/* exported column, stackedIfNarrow, table */
/* global format, withTip, narrow, element, wrappable, setTabStop, onKeys */
"use strict";

const PAGE_ROWS = 10;

/* A column has the key of the value that sorts a row, and show(value, row) for its text. */
const column = {
  name: (title, key) => ({title, kind: "name", key, show: format.brief}),
  type: (title, key) => ({title, kind: "name", key, show: format.briefType}),
  word: (title, key) => ({title, kind: "word", key, show: word => word}),
  number: (title, key, show) => ({title, kind: "number", key, show}),
  /* Under another, it starts with its title. */
  count: (title, key, show = format.count) => ({title, kind: "count", key, show}),
  cost: event => column.number("Cost", "cost", cost => format.bareCost(cost, event)),
  share: (title, whole) =>
    ({title, kind: "share", key: "cost", show: cost => format.share(cost, whole)}),
  /* For rows with format.behaviour(). */
  latency: () => ({...column.number("Mean Lat", "latency", text => text), order: "mean_latency"}),
  level: () => column.word("Level", "level"),
};

const stackedIfNarrow = (...columns) => narrow.matches ? [columns.flat()] : columns;

function cellPart({title, kind, key, show, tip}, row) {
  if (row[key] === null) {
    return null;
  }
  const text = show(row[key], row), whole = tip ? tip(row) : row[key];
  const part = element(`div.${kind}`, {style: kind === "share" ? {"--share": text} : {}},
    ...kind === "name" ? wrappable(text) : [text]);
  part.dataset.title = title;
  return kind === "name" && whole !== text ? withTip(part, () => whole) : part;
}

/* The class of a cell or heading. Names get the room that figures leave. */
const classOf = stack => (stack.some(({kind}) => kind === "name") ? ".names" : ".figures") +
  (stack.length > 1 ? ".stack" : "") + (["name", "word"].includes(stack[0].kind) ? ".left" : "");

function compareValues(a, b, direction) {
  if (a === null || b === null) {
    return (a === null) - (b === null);
  }
  return direction * (typeof a === "string" ? a.localeCompare(b, "en", {numeric: true}) : a - b);
}

/* onSort(compare) gets the order that a heading asks for. */
function tableHead(stacks, onSort) {
  function sortBy({kind, key, order = key}, button) {
    const before = button.dataset.order;
    const rises = before ? before === "descending" : kind === "name" || kind === "word";
    for (const other of buttons) {
      delete other.dataset.order;
      other.parentNode.removeAttribute("aria-sort");
    }
    button.dataset.order = rises ? "ascending" : "descending";
    button.parentNode.setAttribute("aria-sort", button.dataset.order);
    setTabStop(buttons, button);
    onSort((a, b) => compareValues(a[order], b[order], rises ? 1 : -1));
  }
  const head = element("thead", {}, element("tr", {}, ...stacks.map(stack =>
    element(`th${classOf(stack)}`, {}, ...stack.map(each =>
      element("button", {onclick: click => sortBy(each, click.target)}, each.title))))));
  const buttons = [...head.querySelectorAll("button")];
  const step = by => button => (buttons[buttons.indexOf(button) + by] || button).focus();
  setTabStop(buttons, buttons[0]);
  onKeys(head, {ArrowLeft: step(-1), ArrowRight: step(1)});
  return head;
}

/* Scrolls the box alone, until the line is clear of the heading. */
function reveal(box, line) {
  const {top, bottom} = line.getBoundingClientRect();
  const least = box.querySelector("th").getBoundingClientRect().bottom;
  const most = box.getBoundingClientRect().top + box.clientHeight;
  box.scrollTop += Math.min(Math.floor(top - least), Math.max(0, Math.ceil(bottom - most)));
}

function makeChoosable(body, onChoose) {
  const step = by => line => {
    const lines = body.rows;
    const next = lines[Math.max(0, Math.min(line.sectionRowIndex + by, lines.length - 1))];
    next.focus({preventScroll: true});
    onChoose(next.row, "step");
    next.scrollIntoView({block: "nearest"});
  };
  body.onclick = click => onChoose(click.target.closest("tr").row, "click");
  onKeys(body, {
    ArrowUp: step(-1),
    ArrowDown: step(1),
    PageUp: step(-PAGE_ROWS),
    PageDown: step(PAGE_ROWS),
    Home: step(-Infinity),
    End: step(Infinity),
    Enter: line => onChoose(line.row, "enter"),
  });
}

/* Each of `columns` is one, or an array of them that share their cells. Those in which every row is
 * null are left out, and a row's `depth` indents it. onChoose(row, "click" | "step" | "enter")
 * makes the rows choosable. The result has two more methods: show(rows) for a part of them, and
 * mark(row) for the chosen one. */
function table(columns, allRows, onChoose) {
  const stacks = columns.map(each => [each].flat().filter(({key}) =>
    allRows.some(row => row[key] !== null))).filter(stack => stack.length);
  const body = element("tbody", {}), box = element("div.scroll", {});
  let shown = allRows, compare = () => 0, chosen = null;

  function markLines() {
    const lines = [...body.rows], current = lines.find(line => line.row === chosen);
    lines.forEach(line => line.setAttribute("aria-current", line === current));
    setTabStop(onChoose ? lines : [], current || lines[0]);
    return current;
  }
  box.show = rows => {
    shown = rows;
    body.replaceChildren(...[...rows].sort(compare).map(row => element("tr",
      {row, style: row.depth ? {"--depth": row.depth} : {}}, ...stacks.map(stack =>
        element(`td${classOf(stack)}`, {}, ...stack.map(each => cellPart(each, row)))))));
    markLines();
    box.scrollTop = 0;
  };
  box.mark = row => {
    chosen = row;
    const current = markLines();
    if (current) {
      reveal(box, current);
    }
  };
  box.append(element("table", {}, tableHead(stacks, order => {
    compare = order;
    box.show(shown);
  }), body));
  if (onChoose) {
    makeChoosable(body, onChoose);
  }
  box.show(allRows);
  return box;
}
