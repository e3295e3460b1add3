/* The cache lines that threads contend for. */
/* exported lineList, linePanels */
/* global format, element, panel, note, facts, byteGrid, column, stackedIfNarrow, table */
"use strict";

const objectOf = row => format.object({...row, data: row.data_label || "(unnamed)"});
const lineName = line => objectOf(line) + (line.spans_objects ? " and more" : "");

/* As in text, a count is shown only if the line has some of it. */
const snoopsOf = (row, line) => ({
  hitm: line.evidence === "hitm" ? row.hitm : null,
  remote_hitm: line.remote_hitm ? row.remote_hitm : null,
  peer: line.peer ? row.peer : null,
});

const evidenceColumns = () => [column.count("HitM", "hitm"), column.count("Remote", "remote_hitm"),
  column.count("Peer", "peer"), column.count("Watched", "watched_writes")];

function lineList(lines, event, onChoose) {
  lines.forEach(line => Object.assign(line, {name: lineName(line)}, snoopsOf(line, line)));
  return table([
    [column.share("Overhead", event.cost), column.count("Threads", "threads")],
    [column.name("Data", "name"), column.word("Verdict", "finding")],
    evidenceColumns(),
  ], lines, onChoose);
}

function threadRows(accesses) {
  const rows = new Map();
  for (const access of accesses) {
    const label = `${access.tid === null ? "" : access.tid} ${access.op_label || ""}`;
    const spans = rows.get(label) || rows.set(label, new Map()).get(label);
    const before = spans.get(access.line_offset) || {samples: 0, watched: 0};
    const samples = before.samples + access.samples;
    const watched = before.watched + (access.watched_writes || 0);
    spans.set(access.line_offset, {
      offset: access.line_offset,
      size: access.width || 1,
      style: access.width ? null : "start",
      samples,
      watched,
      text: (access.member || access.variable || "").split(/[.%]/).pop(),
      tip: `${access.place}\n${format.counted(samples, "sample")}` +
        (watched ? `, ${format.counted(watched, "watched write")}` : ""),
    });
  }
  const peak = Math.max(...accesses.map(access => access.samples), 1);
  return [...rows].map(([label, spans]) =>
    ({label, spans: [...spans.values()].map(span => ({...span, share: span.samples / peak}))}));
}

function lineSummary(line) {
  return panel("summary", `Cache line ${line.cacheline}`, null, facts({
    Verdict: line.finding,
    Overhead: format.share(line.share, 1),
    HitM: line.hitm && format.count(line.hitm),
    Remote: line.remote_hitm && format.count(line.remote_hitm),
    Peer: line.peer && format.count(line.peer),
    Watched: line.watched_writes && format.count(line.watched_writes),
    Loads: format.count(line.loads),
    Stores: format.count(line.stores),
    Threads: line.threads,
    Pid: line.pid,
    "Data Node": line.data_node,
    Data: line.name,
    Type: line.type,
  }), ...line.advice.rows.map(({text}) => element("p.advice", {}, text)));
}

/* Without a variable, a path starts with a type, which may not tell which object is meant. */
function placeOfAccess(access, line) {
  const {data_path: path, data_offset: offset, variable, member} = access;
  if (!path) {
    return objectOf(access) + (offset === null ? "" : `+${format.hex(offset)}`);
  }
  return !variable && (line.spans_objects || !member) ? `${path} (${objectOf(access)})` : path;
}

function linePanels(line, allAccesses) {
  const accesses = allAccesses.filter(access => access.line === line.id).map(access => ({
    ...access,
    ...snoopsOf(access, line),
    place: placeOfAccess(access, line),
    srcline: access.user_line || access.srcline,
  }));
  if (!accesses.length) {
    return [lineSummary(line),
      note("The page has no room for its accesses; `memprof sharing` lists them.")];
  }
  return [lineSummary(line), panel("accesses", "Bytes by thread", null,
    byteGrid(threadRows(accesses)), table([
      ...stackedIfNarrow(column.number("Offset", "line_offset", format.hex),
        [column.count("Tid", "tid", String), column.count("Node", "cpu_node")],
        [column.word("Op", "op_label"), column.word("Note", "note")]),
      ...stackedIfNarrow(column.name("Data", "place"),
        [column.name("Source Line", "srcline"), column.name("Symbol", "symbol_label")]),
      ...stackedIfNarrow(column.count("Samples", "samples"), ...evidenceColumns()),
    ], accesses))];
}
