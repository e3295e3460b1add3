/* The members of an object's types, by cache line and as a table, with the object's heat. */
/* exported layoutPanel */
/* global format, state, element, panel, note, byteGrid, LINE_BYTES */
/* global column, stackedIfNarrow, table */
"use strict";

const MOST_LINES = 16;

/* A flexible array has no size. If it was sampled, it is drawn to the end of its line. */
const endOf = ({offset, size, cost}) =>
  offset + (size || !cost ? size : LINE_BYTES - offset % LINE_BYTES);

/* The members that the picture shows: the parts of a sampled member in place of it, and of those
 * that share bytes, as in a union, the costliest. `members` are in the type's order. */
function visibleMembers(members) {
  const visible = [];
  let closedDepth = Infinity;
  members.forEach((member, i) => {
    if (member.depth > closedDepth) {
      return;
    }
    const next = members[i + 1];
    const isOpen = member.cost > 0 && next && next.depth > member.depth;
    closedDepth = isOpen ? Infinity : member.depth;
    visible.push({...member, isOpen});
  });
  return visible.sort((a, b) => b.isOpen - a.isOpen || a.cost - b.cost);
}

/* Of a large type, only the lines in which the costliest members start. */
function linesToShow(layout) {
  const hot = layout.members.rows.filter(member => member.cost);
  const count = Math.ceil(Math.max(layout.size, ...hot.map(endOf)) / LINE_BYTES);
  if (count <= MOST_LINES) {
    return Array.from({length: count}, (_, line) => line);
  }
  const lines = new Set(hot.map(member => Math.floor(member.offset / LINE_BYTES)));
  return [...lines].slice(0, MOST_LINES).sort((a, b) => a - b);
}

function layoutPicture(layout, members, event) {
  const visible = visibleMembers(members);
  const peak = Math.max(1, ...visible.map(member => member.isOpen ? 0 : member.cost));
  const costs = new Map(members.map(member => [member.member, member.cost]));
  const spansIn = start => visible.map(member => ({
    offset: Math.max(member.offset - start, 0),
    size: endOf(member) - Math.max(member.offset, start),
    text: member.unused ? member.name.replace(/[()]/g, "") : member.name,
    tip: `${member.member}${member.type ? `: ${member.type}` : ""}\n` +
      `${format.counted(member.size, "byte")} at ${member.offset}\n` +
      `${format.cost(member.cost, event)}, ${format.share(member.cost, layout.cost)} of the type` +
      (member.accessed_with ? `\nAccessed with ${member.accessed_with}` : ""),
    share: Math.max(member.cost, costs.get(member.accessed_with) || 0) / peak,
    style: member.unused ? "unused" : null,
  })).filter(span => span.size > 0 && span.offset < LINE_BYTES);
  return byteGrid(linesToShow(layout).map(line =>
    ({label: `line ${line}`, spans: spansIn(line * LINE_BYTES)})));
}

/* In the type's order, each with a name that leaves out the path of the members around it. */
function namedMembers(rows) {
  const around = [];
  return [...rows].sort((a, b) => a.order - b.order).map(row => {
    around.length = row.depth;
    const outer = around.filter(path => row.member.startsWith(path)).pop() || "";
    around.push(row.member);
    const [, inner] = row.member.slice(outer.length).match(/^(?:\[\]|\([:,]*\))*[.%](.+)/) || [];
    return {...row, name: outer && inner ? inner : row.member};
  });
}

function layoutParts(layout, event) {
  const {rows, total} = layout.members, members = namedMembers(rows);
  const name = {...column.name("Member", "name"), tip: row => row.member};
  return [
    layoutPicture(layout, members, event),
    table([
      column.share("Share", layout.cost),
      ...stackedIfNarrow(column.count("Offset", "offset"), column.count("Size", "size")),
      ...stackedIfNarrow(name, column.type("Type", "type")),
      ...stackedIfNarrow(column.count("Loads", "loads"), column.count("Stores", "stores")),
    ], members),
    note("Lines are counted from the start of the type, wherever it lies in memory." +
      (total > rows.length
        ? ` The page leaves out ${format.counted(total - rows.length, "colder member")}.` : "")),
  ];
}

/* Null for an object with no struct, class or union. */
function layoutPanel(object, event) {
  const layouts = object.detail.layouts.rows, body = element("div", {});
  if (!layouts.length) {
    return null;
  }
  const show = layout => body.replaceChildren(...layoutParts(layout, event));
  const labels = layouts.map(layout => `${format.briefType(layout.type)} (${layout.size} bytes): ` +
    `${format.share(layout.cost, object.cost)} of the cost`);
  const first = state.item("type", layouts) || layouts[0];
  const control = layouts.length === 1 ? note(labels[0]) : element("select", {
    ariaLabel: "Type",
    onchange() {
      state.amend({type: control.selectedIndex || null});
      show(layouts[control.selectedIndex]);
    },
  }, ...labels.map((label, i) => element("option", {selected: layouts[i] === first}, label)));
  show(first);
  return panel("layout", "Layout", control, body);
}
