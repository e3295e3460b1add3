/* The cache lines that threads contend for. */
/* exported lineTable, linePanels */
/* global format, panel, note, facts, column, table, byteGrid */
"use strict";

const findingOf = line =>
  (line.evidence === "timing" ? "suspected " : "") + line.verdict.replace("_", " ");

function lineTable(lines, event, onChoose) {
  lines.forEach(line =>
    Object.assign(line, {finding: findingOf(line), label: format.object(line)}));
  return table([
    column.share(event.cost),
    column.name("Data", "label"),
    column.word("Verdict", "finding", "14em"),
    column.number("Threads", "threads"),
    column.number("HitM", "hitm"),
    column.number("Peer", "peer"),
    column.number("Watched", "watched_writes"),
  ], lines, onChoose);
}

function threadRows(accesses) {
  const peak = Math.max(...accesses.map(access => access.samples)), rows = new Map();
  for (const access of accesses) {
    const label = `${access.tid} ${access.written_back ? "modify" : access.op || ""}`;
    const spans = rows.get(label) || rows.set(label, new Map()).get(label);
    const before = spans.get(access.line_offset) || {samples: 0, watched: 0};
    const samples = before.samples + access.samples;
    const watched = before.watched + (access.watched_writes || 0);
    spans.set(access.line_offset, {
      offset: access.line_offset,
      size: access.width || 1,
      samples,
      watched,
      text: access.member || access.variable || "",
      tip: `${access.place}\n${format.counted(samples, "sample")}` +
        (watched ? `, ${format.counted(watched, "watched write")}` : ""),
      strength: Math.min(1, samples / peak),
    });
  }
  return [...rows].map(([label, spans]) => ({label, spans: [...spans.values()]}));
}

function linePanels(line, allAccesses) {
  const accesses = allAccesses.filter(access => access.line === line.id)
    .map(access => ({...access, place: access.data_path || format.object(access),
      srcline: access.user_line || access.srcline}));
  const summary = panel("summary", `Cache line ${line.cacheline}`, null, facts({
    Verdict: findingOf(line),
    Data: line.label,
    Type: line.type,
    Share: format.share(line.share, 1),
    Samples: `${format.counted(line.loads, "load")}, ${format.counted(line.stores, "store")}`,
    Watched: line.watched_writes &&
      `${format.counted(line.watched_writes, "write")} between another thread's accesses`,
    Process: line.pid,
  }), note(line.verdict === "true_sharing"
    ? "The threads use the same bytes, so padding will not help."
    : "The threads use different bytes, so a line for each thread would end it."));
  if (!accesses.length) {
    return [summary, note("The page has no room for its accesses; `memprof sharing` lists them.")];
  }
  return [summary, panel("accesses", "Bytes by thread", null, byteGrid(threadRows(accesses)),
    table([
      column.number("Offset", "line_offset", format.hex),
      column.name("Data", "place"),
      column.number("Thread", "tid", String),
      column.word("Op", "op", "5.2em"),
      column.word("Role", "role", "5em"),
      column.number("Samples", "samples"),
      column.number("HitM", "hitm"),
      column.number("Peer", "peer"),
      column.number("Watched", "watched_writes"),
      column.name("Function", "symbol"),
      column.name("Line", "srcline"),
    ], accesses))];
}
