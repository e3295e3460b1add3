/* The lines of code that touch an object. */
/* exported usesPanel */
/* global format, panel, note, column, stackedIfNarrow, table */
"use strict";

const WHY_UNQUOTED = {
  missing: "is missing; --source-dir DIR finds a copy.",
  changed: "is newer than the recording, so it is not quoted.",
};

function usesPanel(object, event) {
  const {uses} = object.detail;
  const rows = uses.rows.map(use => ({...use, ...format.behaviour(use, event)}));
  const source = {...column.name("Source", "source"), show: text => text};
  const code = [column.name("Source Line", "srcline"), column.name("Symbol", "symbol"), source];
  const data = [column.name("Member", "member"),
    ...object.type_count > 1 ? [column.type("Type", "type")] : []];
  const unquoted = rows.find(use => use.source_fault);
  const remarks = [
    uses.total > rows.length && format.leftOut(uses, "row", object.cost),
    unquoted &&
      `Source ${unquoted.srcline.replace(/:\d+$/, "")} ${WHY_UNQUOTED[unquoted.source_fault]}`,
  ].filter(Boolean);
  return panel("uses", "Code that touches it", null, table([
    [column.share("Share", object.cost), column.cost(event)],
    ...stackedIfNarrow(code, data),
    ...stackedIfNarrow([column.latency(), column.level()],
      [column.word("Pattern", "pattern"), column.count("Accesses", "accesses", format.amount)]),
  ], rows), remarks.length ? note(remarks.join(" ")) : null);
}
