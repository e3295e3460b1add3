/* The list of data objects, and its filter. */
/* exported readObjects, objectList */
/* global format, sum, column, table */
"use strict";

/* Many functions have a local of one name, and many binaries a section. */
function nameOf(object) {
  const {data, kind, function: owner, data_object: binary} = object;
  const scope = kind === "heap" ? null : owner || (/^\(in /.test(data) ? binary : null);
  return (format.object(object) || "(no address)") + (scope ? ` · ${scope}` : "");
}

/* The objects of all events, by rank. */
function readObjects(profile) {
  const uses = new Map(), keyOf = object => `${object.event} ${nameOf(object)}`;
  profile.objects.rows.map(keyOf).forEach(key => uses.set(key, (uses.get(key) || 0) + 1));
  const objects = profile.objects.rows.map((object, rank) => ({
    ...object,
    rank,
    name: nameOf(object) + (uses.get(keyOf(object)) > 1 && object.holder && object.alloc_caller
      ? ` from ${object.alloc_caller}` : ""),
    isData: object.kind !== "none" && object.kind !== "profiler",
    types: object.type === null ? [] : [object.type],
    advice: object.advice.map(index => profile.advice.rows[index]).filter(Boolean),
    detail: profile.details[rank],
  }));
  profile.other_types.rows.forEach(({object, type}) => objects[object].types.push(type));
  return objects;
}

const typeText = (type, {type_count: count}) =>
  format.briefType(type) + (count > 1 ? ` +${count - 1}` : "");

function listColumns(event) {
  return [
    [column.share("Overhead", event.cost), column.cost(event)],
    [column.name("Data", "name"), {...column.type("Type", "shownType"), show: typeText},
      {...column.word("Advice", "badge"), kind: "badge"}],
    [column.latency(), column.level(), column.word("Pattern", "main_pattern")],
  ];
}

/* All that the list shows of an object, so that what is copied from it is found, and more. */
function searchText(object, columns) {
  return [
    ...columns.flat().map(({key, show}) => object[key] === null ? "" : show(object[key], object)),
    ...object.types.flatMap(type => [type, format.briefType(type)]),
    object.name, object.kind, object.function, object.container, object.data_object,
    object.alloc_caller, object.main_level,
  ].join(" ").toLowerCase();
}

/* The costliest of the types that have the most of the words. */
function typeToShow({types}, words) {
  const scores = types.map(type => words.filter(word => type.toLowerCase().includes(word)).length);
  return types.length ? types[scores.indexOf(Math.max(...scores))] : null;
}

/* A table of the event's objects with two more methods: filter(text) returns those that it keeps,
 * and describe(kept) counts them. */
function objectList(objects, event, onChoose) {
  const rows = objects.filter(object => object.isData), columns = listColumns(event);
  for (const object of rows) {
    Object.assign(object, format.behaviour(object, event),
      {shownType: object.type, badge: object.advice.length ? "advice" : null});
    object.searchText = searchText(object, columns);
  }
  const list = table(columns, rows, onChoose);
  let shownWords = "";
  list.filter = text => {
    const words = text.toLowerCase().split(/\s+/).filter(Boolean);
    const kept = rows.filter(object => words.every(word => object.searchText.includes(word)));
    if (words.join(" ") !== shownWords) {
      kept.forEach(object => object.shownType = typeToShow(object, words));
      list.show(kept);
    }
    shownWords = words.join(" ");
    return kept;
  };
  list.describe = kept => [
    `${format.counted(kept.length, "object")}, with ` +
      `${format.share(sum(kept, object => object.cost), event.cost)} of the cost.`,
    objects.length < event.object_count &&
      format.leftOut({rows: objects, total: event.object_count}, "object", event.cost),
    event.is_clock && kept.some(object => object.latency || object.level) &&
      "Latencies and levels are estimates.",
  ].filter(Boolean).join(" ");
  return list;
}
