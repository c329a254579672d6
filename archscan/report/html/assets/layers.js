"use strict";
// Layered drawing after Sugiyama, Tagawa and Toda (1981), with rows that wrap at a given width.

const GAP = { beside: 10, below: 36 };
const upperEnd = (link) => (link.backward ? link.to : link.from);
const lowerEnd = (link) => (link.backward ? link.from : link.to);

/** A slot for each box, in the first row that is below all its importers and still has room. */
function assignRows(boxes, links, room) {
  const slots = new Map(boxes.map((box) => [box, { box, width: box.width, above: [], below: [] }]));
  const neighbours = new Map([...slots.values()].map((slot) => [slot, { uppers: [], lowers: [] }]));
  const [uppers, lowers] = ["uppers", "lowers"].map((side) => (slot) => neighbours.get(slot)[side]);
  for (const link of links) {
    const [upper, lower] = [slots.get(upperEnd(link)), slots.get(lowerEnd(link))];
    uppers(lower).push(upper);
    lowers(upper).push(lower);
  }
  const used = [];
  const isFree = (row, slot) => !used[row] || used[row] + slot.width <= room;
  const take = (row, slot) => (used[(slot.row = row)] = (used[row] ?? 0) + slot.width + GAP.beside);
  const rowOf = (slot) => {
    if (slot.row !== undefined) return slot.row;
    let row = Math.max(-1, ...uppers(slot).map(rowOf)) + 1;
    while (!isFree(row, slot)) row++;
    take(row, slot);
    return row;
  };
  const all = [...slots.values()];
  for (const slot of all.toSorted((a, b) => lowers(b).length - lowers(a).length)) rowOf(slot);
  // A box with more links down than up sinks towards them, which shortens the links in sum.
  for (const slot of all.toSorted((a, b) => b.row - a.row)) {
    if (lowers(slot).length <= uppers(slot).length) continue;
    let row = Math.min(...lowers(slot).map((lower) => lower.row)) - 1;
    while (row > slot.row && !isFree(row, slot)) row--;
    used[slot.row] -= slot.width + GAP.beside;
    take(row, slot);
  }
  return slots;
}

/** Gives each link its `stops`, one in every row that it meets. Links from one box share their lane past a row. */
function addLanes(slots, links) {
  const rows = [];
  for (const slot of slots.values()) (rows[slot.row] ??= []).push(slot);
  const lanes = new Map();
  for (const link of links) {
    const [first, last] = [slots.get(upperEnd(link)), slots.get(lowerEnd(link))];
    link.stops = [first];
    for (let row = first.row + 1; row < last.row; row++) {
      if (!rows[row]) continue;
      const key = [first.box.id, row, link.backward, link.looped].join();
      if (!lanes.has(key)) rows[row].push(lanes.set(key, { width: 0, above: [], below: [] }).get(key));
      link.stops.push(lanes.get(key));
    }
    link.stops.push(last);
    link.stops.slice(1).forEach((stop, number) => {
      stop.above.push(link.stops[number]);
      link.stops[number].below.push(stop);
    });
  }
  return rows.filter(Boolean);
}

const rowWidth = (row) => total(row, (slot) => slot.width + GAP.beside) - GAP.beside;

/** Sorts a row by its neighbours' mean place, and puts each slot as near to that as the others let it. */
function settle(row, neighbours, width) {
  for (const slot of row) slot.wish = total(neighbours(slot), ({ x }) => x) / neighbours(slot).length || slot.x;
  row.sort((a, b) => a.wish - b.wish);
  const runs = []; // Slots that touch, and so move together.
  let packed = 0;
  for (const slot of row) {
    slot.x = packed + slot.width / 2;
    packed += slot.width + GAP.beside;
    const run = { slots: [slot], shift: slot.wish - slot.x };
    while (runs.at(-1)?.shift > run.shift) {
      run.slots.unshift(...runs.pop().slots);
      run.shift = total(run.slots, ({ wish, x }) => wish - x) / run.slots.length;
    }
    runs.push(run);
  }
  const slack = width - rowWidth(row);
  for (const { slots, shift } of runs) for (const slot of slots) slot.x += Math.max(0, Math.min(slack, shift));
}

/** Straight past each row, and curved only in the gaps, so that no link cuts across a box. */
function route({ stops, backward }) {
  const points = stops.flatMap(({ box, x, top, bottom }, number) => {
    if (!box) return [[x, top], [x, bottom]];
    const reach = box.width / 2 - 8;
    const lean = (stops[number ? number - 1 : 1].x - x) * (box.open ? 1 : 0.2) + (backward ? 9 : 0);
    const port = x + Math.max(-reach, Math.min(reach, lean));
    return number ? [[port, top], [port, box.top]] : [[port, box.top + box.height], [port, bottom]];
  });
  if (backward) points.reverse();
  const steps = points.slice(1).map(([x, y], number) => {
    const [fromX, fromY] = points[number];
    return number % 2 ? `C${fromX},${(fromY + y) / 2} ${x},${(fromY + y) / 2} ${x},${y}` : `V${y}`;
  });
  return `M${points[0]}${steps.join("")}`;
}

/** Sets each box's `left` and `top` and each link's `path`, and returns the size of the whole. */
function inLayers(boxes, links, room) {
  if (!boxes.length) return { width: 0, height: 0 };
  // Lanes take room too, and how much is only known once the boxes have their rows.
  const rowsWithin = (share) => addLanes(assignRows(boxes, links, share * room), links);
  const tries = [0.9, 0.75, 0.6, 0.45].map((share) => [Math.max(room, ...rowsWithin(share).map(rowWidth)), share]);
  const [limit, share] = tries.sort((a, b) => a[0] - b[0])[0];
  const rows = rowsWithin(share);
  const slots = rows.flat();
  for (const slot of slots) slot.x = limit / 2;
  for (let sweep = 0; sweep < 6; sweep++) {
    for (const row of rows) settle(row, (slot) => slot.above, limit);
    for (const row of rows.toReversed()) settle(row, (slot) => slot.below, limit);
  }
  for (let sweep = 0; sweep < 8; sweep++) for (const row of rows) settle(row, (slot) => [...slot.above, ...slot.below], limit);
  const left = Math.min(...slots.map((slot) => slot.x - slot.width / 2));
  let top = 0;
  for (const row of rows) {
    const bottom = top + Math.max(...row.map(({ box }) => box?.height ?? 0));
    for (const slot of row) {
      // The margins leave a straight stretch for an arrow's head.
      Object.assign(slot, { x: slot.x - left, top: top - 6, bottom: bottom + 6 });
      if (slot.box) Object.assign(slot.box, { left: slot.x - slot.width / 2, top });
    }
    top = bottom + GAP.below + 6;
  }
  for (const link of links) link.path = route(link);
  return { width: Math.max(...slots.map((slot) => slot.x + slot.width / 2)), height: top - GAP.below - 6 };
}
