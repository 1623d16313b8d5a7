// A briefing's panels on one time axis. Each zoom bins and thins what is in view anew.
"use strict";
(() => {
  const ARRAYS = { f8: Float64Array, f4: Float32Array, i2: Int16Array, i1: Int8Array };
  const MOST_DOTS = 2500, MOST_STEPS = 900, TITLE_PX = 30, AXIS_PX = 44;
  // What fits on A4 and on Letter, with the heading and the caption.
  const PRINT_PX = [700, 830];
  function unpack(_, value) {
    if (value?.base64 === undefined) return value;
    const text = atob(value.base64), bytes = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
    return new ARRAYS[value.dtype](bytes.buffer);
  }
  const data = JSON.parse(document.getElementById("timeline-data").textContent, unpack);
  const chart = document.getElementById("timeline");
  const controls = document.getElementById("timeline-controls");
  const { ink, muted, accent } = data.colours;

  // As text, since Plotly would show a number in the reader's own time zone.
  const stamp = (seconds) => new Date(Math.round(seconds * 1000)).toISOString().slice(0, -1);
  const seconds = (text) => Date.parse(text.replace(" ", "T").replace(/T(\d\d)$/, "T$1:00") +
    (text.length > 10 ? "Z" : "")) / 1000;
  const lasting = (length) => {
    const [unit, name] = [[86400, "day"], [3600, "hour"], [60, "minute"]].find(([s]) => length >= s);
    return length === unit ? name : `${length / unit} ${name}s`;
  };
  const positions = (first, last) => Array.from({ length: Math.max(0, last - first) }, (_, at) => first + at);
  const before = (sorted, value) => {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sorted[middle] < value) low = middle + 1; else high = middle;
    }
    return low;
  };
  const eventsIn = ([start, end]) => positions(before(data.time, start), before(data.time, end));

  // One dot for each cell of a grid that has any, so that no outlier is lost.
  function thinned(events, values, [start, end]) {
    if (events.length <= MOST_DOTS) return events;
    const [low, high] = events.reduce(
      ([l, h], at) => [Math.min(l, values(at)), Math.max(h, values(at))], [Infinity, -Infinity]);
    const cells = new Map();
    for (const at of events) {
      const column = Math.floor(200 * (data.time[at] - start) / (end - start));
      cells.set(100 * column + Math.floor(24 * (values(at) - low) / (high - low || 1)), at);
    }
    return [...cells.values()];
  }

  function dots(values, view, { log = false, symbol = "circle", clipped, text = "%{y:.3~r}" } = {}) {
    const known = eventsIn(view).filter((at) => !Number.isNaN(values[at]));
    const shown = thinned(known, (at) => (log ? Math.log(values[at]) : values[at]), view);
    const size = known.length > 600 ? 4 : 6;
    return data.types.map(({ name, colour }, type) => {
      const own = shown.filter((at) => data.type[at] === type);
      return {
        name, mode: "markers", legendgroup: name,
        x: own.map((at) => stamp(data.time[at])), y: own.map((at) => values[at]),
        marker: {
          color: colour, opacity: 0.75, line: { width: clipped ? 0 : undefined },
          size: clipped ? own.map((at) => size * (clipped[at] ? 1.6 : 1)) : size,
          symbol: clipped ? own.map((at) => (clipped[at] ? "triangle-up" : symbol)) : symbol,
        },
        text: clipped && own.map((at) => (clipped[at] ? "at least " : "")),
        hovertemplate: `%{x|%Y-%m-%d %H:%M:%S}<br>${clipped ? "%{text}" : ""}${text}`,
      };
    });
  }

  // The means of a series by `data.edges`, in no more bins than a screen can show.
  function resampled(values, [start, end]) {
    const step = data.steps.find((s) => end - start <= MOST_STEPS * s) ?? data.steps.at(-1);
    const first = Math.max(0, before(data.edges, start) - 1);
    const last = Math.min(values.length, before(data.edges, end));
    const edges = [data.edges[first]], means = [];
    let [sum, length] = [0, 0];
    for (let at = first; at < last; at++) {
      const [from, to] = [data.edges[at], data.edges[at + 1]];
      if (!Number.isNaN(values[at])) [sum, length] = [sum + values[at] * (to - from), length + to - from];
      if (at === last - 1 || Math.floor(to / step) > Math.floor(from / step)) {
        edges.push(to);
        means.push(length ? sum / length : null);
        [sum, length] = [0, 0];
      }
    }
    return { edges: edges.map(stamp), means };
  }

  // Each bin is a level stretch, so that one between two gaps still shows.
  const stairs = ({ edges, means }) => ({
    mode: "lines",
    x: means.flatMap((_, at) => [edges[at], edges[at + 1]]),
    y: means.flatMap((mean) => [mean, mean]),
  });

  // Plotly's own ticks crowd a short axis, and write 0.5 as 500m.
  function logAxis(traces) {
    const powers = traces.flatMap(({ y }) => y).filter((value) => value > 0).map(Math.log10);
    if (!powers.length) return { type: "log", showticklabels: false };
    const [low, high] = [Math.min(...powers), Math.max(...powers)];
    const spare = Math.max(0.06 * (high - low), (1 - high + low) / 2);
    const digits = high - low < 1.5 ? [1, 2, 5] : high - low < 2.5 ? [1, 3] : [1];
    const tickvals = positions(Math.floor(low) - 1, high + 2).flatMap((n) => digits.map((d) => Number(`${d}e${n}`)));
    const ticktext = tickvals.map((value) => (value < 1e-4 || value > 1e5 ? value.toExponential() : `${value}`));
    return { type: "log", range: [low - spare, high + spare], tickvals, ticktext };
  }

  function counts(view) {
    const step = data.steps.find((s) => view[1] - view[0] <= data.mostBins * s) ?? data.steps.at(-1);
    const bins = positions(Math.floor(view[0] / step), Math.floor(view[1] / step) + 1);
    const totals = data.types.map(() => bins.map(() => 0));
    for (const at of eventsIn([bins[0] * step, (bins.at(-1) + 1) * step])) {
      totals[data.type[at]][Math.floor(data.time[at] / step) - bins[0]]++;
    }
    const traces = data.types.map(({ name, colour }, type) => ({
      name, type: "bar", legendgroup: name, showlegend: data.types.length > 1,
      x: bins.map((bin) => stamp(bin * step)), y: totals[type], offset: 0, width: 1000 * step,
      marker: { color: colour, line: { color: "white", width: 0.4 } },
      hovertemplate: "%{y} from %{x|%Y-%m-%d %H:%M}",
    }));
    const most = Math.max(...bins.map((_, at) => totals.reduce((sum, own) => sum + own[at], 0)));
    const axis = { range: [0, 1.05 * Math.max(1, most)], dtick: most < 5 ? 1 : undefined };
    const panel = { title: `Events per ${lasting(step)}`, height: 170, traces, axis };
    const watched = data.watched && resampled(data.watched, view);
    if (watched?.means.some((mean) => mean < 50)) {
      panel.second = { range: [0, 100], visible: false };
      panel.traces.push({
        ...stairs({ ...watched, means: watched.means.map((mean) => 100 - mean) }),
        name: "no waveforms", second: true, showlegend: true, hoverinfo: "skip",
        fill: "tozeroy", fillcolor: "rgba(123,135,148,0.2)", line: { width: 0 },
      });
    }
    return panel;
  }

  function sizeDots({ title, log, values, clipped }, view) {
    const traces = dots(values, view, { log, clipped });
    return { title, height: 90, traces, axis: log ? logAxis(traces) : {} };
  }

  function sizes(view) {
    const { energy } = data.size;
    const events = eventsIn(view);
    const total = events.reduce((sum, at) => sum + energy[at], 0) || 1;
    const [x, y] = [[stamp(view[0])], [0]];
    let sum = 0;
    for (const at of events) {
      sum += 100 * energy[at] / total;
      if (sum - y.at(-1) > 0.1 || at === events.at(-1)) { x.push(stamp(data.time[at])); y.push(sum); }
    }
    const line = { x, y, second: true, mode: "lines", line: { color: ink, width: 1.2, shape: "hv" }, hoverinfo: "skip" };
    const { title, traces, axis } = sizeDots(data.size, view);
    return {
      title: `${title}, and cumulative energy`, height: 130,
      traces: [...traces, line], axis,
      second: { range: [0, 103], tickvals: [0, 50, 100], ticksuffix: "%", showgrid: false },
    };
  }

  const index = (view) => ({ title: "Frequency index", height: 110, traces: dots(data.index, view) });

  const rows = (names) => ({
    tickvals: names.map((_, at) => at), ticktext: names, range: [names.length - 0.4, -0.6], zeroline: false,
  });

  const families = (view) => ({
    title: "Repeating families", height: 21 * data.families.names.length, rigid: true,
    traces: dots(data.families.rows, view, { symbol: "line-ns-open", text: "" }),
    // Their names are too long for the margin.
    axis: { ...rows(data.families.names), showticklabels: false, range: [data.families.names.length - 0.7, -0.9] },
    rowNames: data.families.names,
  });

  function rsam(view) {
    const { name, bands } = data.rsam.series[controls.querySelector("select").selectedIndex];
    const key = data.rsam.bands.map((band) => `<span style="color:${band.colour}">${band.name}</span>`);
    const label = name.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
    const traces = data.rsam.bands.map((band, at) => ({
      ...stairs(resampled(bands[at], view)), name: band.name, line: { color: band.colour, width: 1 },
      hovertemplate: "%{x|%Y-%m-%d %H:%M}<br>%{y:.3~r}",
    }));
    return {
      title: `RSAM, ${label}${data.tremor.length ? "; tremor is shaded" : ""}<br>${key.join("  ")}`,
      lines: 2, height: 130, traces, axis: logAxis(traces), shaded: data.tremor,
    };
  }

  function uptime(view) {
    const each = data.uptime.map(({ percent }) => resampled(percent, view));
    const heatmap = {
      type: "heatmap", x: each[0].edges, z: each.map(({ means }) => means), zmin: 0, zmax: 100, ygap: 2,
      colorscale: [[0, accent], [0.9, "#f3c9a8"], [1, "#c9d9e6"]], showscale: false,
      hovertemplate: "%{x|%Y-%m-%d %H:%M}<br>%{z:.0f}% recorded<extra></extra>",
    };
    return {
      title: `Station uptime; <span style="color:${accent}">red is no data</span>`,
      height: 4 + 10 * each.length, rigid: each.length <= 12, traces: [heatmap],
      axis: { ...rows(data.uptime.map(({ name }) => name)), tickfont: { size: 9 } },
    };
  }

  const drawers = [
    counts, data.size && sizes, data.otherSize && ((view) => sizeDots(data.otherSize, view)),
    data.index && index, data.families && families, data.rsam && rsam, data.uptime.length && uptime,
  ].filter(Boolean);
  const since = (start) => {
    const margin = 0.01 * Math.max(600, data.whole[1] - start);
    return [start - margin, data.whole[1] + margin];
  };
  const everything = since(data.whole[0]);
  let view = since(data.opening);

  function draw([width, tallest] = [chart.clientWidth, Infinity]) {
    const panels = drawers.map((drawer) => drawer(view));
    const headroom = ({ lines = 1 }) => TITLE_PX + 14 * (lines - 1);
    const legend = 20 * Math.ceil(130 * (data.types.length + 1) / width);
    const total = (part) => panels.reduce((sum, panel) => sum + part(panel), 0);
    const free = tallest - legend - AXIS_PX - total((panel) => headroom(panel) + (panel.rigid ? panel.height : 0));
    const scale = Math.min(1, free / total((panel) => (panel.rigid ? 0 : panel.height)));
    for (const panel of panels) if (!panel.rigid) panel.height *= scale;
    const height = total((panel) => panel.height + headroom(panel));
    const line = { showline: true, linecolor: muted, ticks: "outside", ticklen: 3, gridcolor: "#eceef1" };
    const layout = {
      width, height: height + legend + AXIS_PX, barmode: "stack", showlegend: true,
      margin: { l: 52, r: 38, t: legend, b: AXIS_PX },
      font: { family: "system-ui, sans-serif", size: 11, color: ink },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", itemclick: false, itemdoubleclick: false },
      // A finger must still scroll the page.
      dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
      xaxis: { ...line, type: "date", range: view.map(stamp), anchor: "free", position: 0, showspikes: true, spikemode: "across", spikethickness: 1, spikedash: "solid" },
      annotations: [], shapes: [],
    };
    const traces = [];
    let top = height;
    panels.forEach((panel, at) => {
      const [own, second] = [2 * at + 2, 2 * at + 3];
      top -= headroom(panel);
      const domain = [Math.max(0, top - panel.height) / height, top / height];
      top -= panel.height;
      layout[`yaxis${own}`] = { ...line, domain, fixedrange: true, zeroline: false, ...panel.axis };
      if (panel.second) {
        layout[`yaxis${second}`] = { overlaying: `y${own}`, side: "right", fixedrange: true, zeroline: false, ...panel.second };
      }
      layout.annotations.push({
        text: panel.title, x: 0, xshift: -48, y: domain[1], xref: "paper", yref: "paper", xanchor: "left",
        yanchor: "bottom", align: "left", showarrow: false, font: { size: 12 },
      });
      layout.annotations.push(...(panel.rowNames ?? []).map((text, row) => ({
        text, x: 0, y: row, xref: "paper", yref: `y${own}`, xanchor: "left", yanchor: "bottom", yshift: 3,
        showarrow: false, font: { size: 9.5, color: muted },
      })));
      for (const [start, end] of (panel.shaded ?? []).filter(([s, e]) => e > view[0] && s < view[1])) {
        layout.shapes.push({
          type: "rect", x0: stamp(start), x1: stamp(end), y0: domain[0], y1: domain[1], yref: "paper",
          fillcolor: "rgba(230,159,0,0.25)", line: { width: 0 }, layer: "below",
        });
      }
      for (const { second: onSecond, ...trace } of panel.traces) {
        traces.push({ showlegend: false, ...trace, yaxis: `y${onSecond ? second : own}` });
      }
    });
    if (data.now !== null) {
      const x = stamp(data.now);
      layout.shapes.push({ type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line: { color: muted, width: 1, dash: "dot" } });
    }
    return Plotly.react(chart, traces, layout, { displayModeBar: false, doubleClick: false, showTips: false });
  }

  const show = (range) => { view = range[1] - range[0] > 1 ? range : view; draw(); };
  function addButton(text, label, range) {
    const button = Object.assign(document.createElement("button"), { textContent: text, ariaLabel: label });
    button.addEventListener("click", () => show(range()));
    controls.append(button);
  }
  const moved = (from, to) => () => [from, to].map((share) => view[0] + share * (view[1] - view[0]));
  addButton("All", null, () => everything);
  for (const [text, length] of [["Month", 2592000], ["Week", 604800], ["Day", 86400], ["Hour", 3600]]) {
    if (length < data.whole[1] - data.whole[0]) {
      addButton(text, null, () => since(data.whole[1] - length));
    }
  }
  addButton("‹", "Earlier", moved(-0.5, 0.5));
  addButton("+", "Zoom in", moved(0.25, 0.75));
  addButton("−", "Zoom out", moved(-0.5, 1.5));
  addButton("›", "Later", moved(0.5, 1.5));
  if (data.rsam) {
    const select = Object.assign(document.createElement("select"), { ariaLabel: "RSAM channel", onchange: () => draw() });
    select.append(...data.rsam.series.map(({ name }) => new Option(`RSAM: ${name}`)));
    controls.append(select);
  }

  draw().then(() => {
    chart.on("plotly_relayout", () => show(chart.layout.xaxis.range.map(seconds)));
    chart.addEventListener("dblclick", () => show(everything));
    chart.on("plotly_doubleclick", () => show(everything));
  });
  addEventListener("resize", () => draw());
  addEventListener("beforeprint", () => draw(PRINT_PX));
  addEventListener("afterprint", () => draw());
})();
