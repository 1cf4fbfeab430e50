// Charts are SVG stretched to their box, with labels in HTML so that text keeps its shape.

import { h } from './dom.js';
import { clock, compact } from './format.js';

const size = 1000;
const canvas = { viewBox: `0 0 ${size} ${size}`, preserveAspectRatio: 'none', 'aria-hidden': 'true' };
const trace = (points) => points.map(([x, y]) => `${(x * size).toFixed(1)} ${((1 - y) * size).toFixed(1)}`).join('L');

// sparkline draws values from zero up, so that a steady rate looks steady.
export function sparkline(values = []) {
  const top = Math.max(...values, 1) * 1.1;
  const points = values.map((value, i) => [i / (values.length - 1), value / top]);
  return h('svg.sparkline.hot', canvas, values.length > 1 && [
    h('path.area', { d: `M${trace([[0, 0], ...points, [1, 0]])}Z` }),
    h('path.edge', { d: `M${trace(points)}` }),
  ]);
}

// roundTop is the least axis top, at or above peak, whose quarters are round numbers.
function roundTop(peak) {
  const quarter = Math.max(peak, 4) / 4;
  const magnitude = 10 ** Math.floor(Math.log10(quarter));
  return 4 * magnitude * [1, 2, 3, 4, 5, 6, 8, 10].find((step) => step * magnitude >= quarter);
}

// stackedChart draws samples of {time, reads_per_second}, one band for each of the sources. It marks the sample
// at markedTime, and calls mark with the time under the pointer, or with nothing when the pointer leaves.
export function stackedChart({ samples, sources, markedTime, mark }) {
  const [first, last] = [samples[0].time, samples.at(-1).time];
  const across = (time) => (time - first) / (last - first);
  const height = (sample, bands) => sources.slice(0, bands).reduce((sum, source) => sum + sample.reads_per_second[source], 0);
  const top = roundTop(Math.max(...samples.map((sample) => height(sample, sources.length))));
  const edge = (bands) => samples.map((sample) => [across(sample.time), height(sample, bands) / top]);
  const band = (source, i) => {
    // A band's edge is drawn only where it has reads, or it would hide the edge of the band below.
    const isUsed = (n) => samples[n]?.reads_per_second[source] > 0;
    const line = edge(i + 1).map((point, n) => (n > 0 && (isUsed(n) || isUsed(n - 1)) ? 'L' : 'M') + trace([point]));
    return [
      h('path.area', { class: source, d: `M${trace([...edge(i + 1), ...edge(i).reverse()])}Z` }),
      h('path.edge', { class: source, d: line.join('') }),
    ];
  };
  const onpointermove = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    mark(first + ((event.clientX - box.left) / box.width) * (last - first));
  };
  const quarters = [0, 0.25, 0.5, 0.75, 1];
  const markedX = across(markedTime) * size;
  return h('div.chart', { role: 'img', 'aria-label': `Reads a second by source, from ${clock(first)} to ${clock(last)}` },
    h('div.y-axis', quarters.map((share) => h('span', compact(share * top)))),
    h('svg', { ...canvas, onpointermove, onpointerleave: () => mark() },
      quarters.map((share) => h('line.grid', { x2: size, y1: share * size, y2: share * size })),
      sources.map(band).reverse(),
      markedTime && h('line.mark', { x1: markedX, x2: markedX, y2: size })),
    h('div.x-axis', quarters.map((share) => h('span', clock(first + share * (last - first))))));
}
