/* An object's cost over time, and the heat map of where in it that cost fell. */
/* exported heatPanel */
/* global format, sum, withTip, narrow, element, panel, note, rememberedChoices */
"use strict";

const HEAT_COLOURS = [[84, 42, 140], [170, 48, 120], [232, 90, 60], [251, 170, 40], [252, 250, 99]];
const CANVAS_WIDTH = 2048, CANVAS_HEIGHT = 512;
const VIEWS = {
  offset: {label: "Offset", title: "Offset in the object: a sweep is a slope.", ticks: 8},
  address: {label: "Address", title: "Address in memory.", ticks: 8},
  stride: {title: "Offset modulo 256: a stride makes stripes.", ticks: 4},
};

function heatColour(strength) {
  const at = strength * (HEAT_COLOURS.length - 1);
  const low = Math.min(Math.floor(at), HEAT_COLOURS.length - 2);
  const mix = (value, i) => Math.round(value + (HEAT_COLOURS[low + 1][i] - value) * (at - low));
  return `rgb(${HEAT_COLOURS[low].map(mix)})`;
}

function cellsOf(map) {
  const cells = [];
  for (let i = 0; i < map.cells.length; i += 3) {
    const [column, row, cost] = map.cells.slice(i, i + 3);
    cells.push({from: map.start_ns + column * map.column_ns, row, cost});
  }
  return cells;
}

const peakOf = cells => cells.reduce((peak, cell) => Math.max(peak, cell.cost), 1);
const placeOf = (map, row) => BigInt(map.start) + BigInt(row) * BigInt(map.row_bytes);

function describeCell(map, cell, event) {
  const seconds = ns => format.seconds(ns, map.column_ns / 10);
  const bytes = map.view === "timeline" ? ""
    : `${format.hex(placeOf(map, cell.row))} to ${format.hex(placeOf(map, cell.row + 1) - 1n)}\n`;
  return `${bytes}${seconds(cell.from)} to ${seconds(cell.from + map.column_ns)} s\n` +
    format.cost(cell.cost, event);
}

/* A timeline's cells are bars; a map's are coloured, by square root so that faint ones show. */
function drawCells(map, run, event) {
  const isTimeline = map.view === "timeline", cells = cellsOf(map), peak = peakOf(cells);
  const canvas = element(`canvas.${map.view}`, {width: CANVAS_WIDTH, height: CANVAS_HEIGHT});
  const pen = canvas.getContext("2d");
  const x = ns => Math.round((ns - run.from) / run.length * CANVAS_WIDTH);
  const y = rows => Math.round((1 - rows / map.row_count) * CANVAS_HEIGHT);
  for (const {from, row, cost} of cells) {
    const top = y(isTimeline ? cost / peak : row + 1);
    pen.fillStyle = isTimeline ? "#f09a5a" : heatColour(Math.sqrt(cost / peak));
    pen.fillRect(x(from), top, x(from + map.column_ns) - x(from), y(row) - top);
  }
  return withTip(canvas, point => {
    const across = canvas.clientWidth / CANVAS_WIDTH, down = canvas.clientHeight / CANVAS_HEIGHT;
    const gap = (at, low, high) => Math.max(low - at, at - high, 0);
    const distanceTo = ({from, row}) => Math.hypot(
      gap(point.x, x(from) * across, x(from + map.column_ns) * across),
      gap(point.y, y(row + 1) * down, y(row) * down));
    const cell = cells.reduce((a, b) => distanceTo(b) < distanceTo(a) ? b : a);
    return distanceTo(cell) <= point.reach ? describeCell(map, cell, event) : null;
  });
}

function timeAxis(run) {
  const most = narrow.matches ? 4 : 8, power = 10 ** Math.floor(Math.log10(run.length / most));
  const step = [1, 2, 5, 10].map(times => times * power).find(ns => run.length / ns <= most);
  const ticks = [];
  for (let ns = Math.ceil(run.from / step) * step; ns < run.from + 0.98 * run.length; ns += step) {
    ticks.push(element("span", {style: {left: format.share(ns - run.from, run.length)}},
      `${format.seconds(ns, step)} s`));
  }
  return element("div.axis.times", {}, ...ticks);
}

function placeAxis(map) {
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(map.row_count / VIEWS[map.view].ticks)));
  const ticks = [];
  for (let row = 0; row < map.row_count; row += step) {
    ticks.push(element("span", {style: {bottom: format.share(row, map.row_count)}},
      format.hex(placeOf(map, row))));
  }
  const width = `${ticks[ticks.length - 1].textContent.length}ch`;
  return element("div.axis.places", {style: {"min-width": width}}, ...ticks);
}

function heatLegend(map, event) {
  const colours = [0, 0.06, 0.25, 0.56, 1].map(part => `${heatColour(part ** 0.5)} ${100 * part}%`);
  const ramp = element("span.ramp", {style: {background: `linear-gradient(90deg, ${colours})`}});
  return element("div.legend.note", {}, VIEWS[map.view].title,
    element("span", {}, "0", ramp, `${format.cost(peakOf(cellsOf(map)), event)} a cell`));
}

/* `run` has the time that all maps span: {from, length}. */
function heatPanel(object, event, run) {
  const [timeline, ...maps] = object.detail.maps.rows, chart = element("div.chart", {});
  const show = (...shown) => chart.replaceChildren(
    element("div.axis.places", {}, "cost"), drawCells(timeline, run, event),
    ...shown.flatMap(map => [heatLegend(map, event), placeAxis(map), drawCells(map, run, event)]),
    timeAxis(run));
  if (!maps.length) {
    show();
    return panel("heat", "Cost over time", null, chart);
  }
  const strides = maps.filter(map => map.view === "stride");
  const views = rememberedChoices("view", maps.filter(map => !strides.includes(map)),
    map => VIEWS[map.view].label, map => show(map, ...strides));
  const unplaced = object.cost - sum(cellsOf(maps[0]), cell => cell.cost);
  return panel("heat", "Heat over time", views, chart, unplaced > object.cost / 1000
    ? note(`${format.share(unplaced, object.cost)} of the cost has no known place.`) : null);
}
