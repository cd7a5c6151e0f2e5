// Streamlit reports no clicks on heatmaps or 3-D traces, so listen to plotly itself.
export default function ({ data, setTriggerValue }) {
  const figures = data.map((name) => `.st-key-figure_${name} .js-plotly-plot`).join();

  // Each redraw makes a new plot, so find it when the pointer arrives.
  function listen(event) {
    const plot = event.target.closest?.(figures);
    if (!plot?.on) return;
    plot.removeAllListeners("plotly_click");
    plot.on("plotly_click", ({ points: [point] }) => {
      if (point.data.type === "heatmap") setTriggerValue("click", { cell: point.pointIndex });
      else if (point.customdata) setTriggerValue("click", { regions: point.customdata });
    });
  }

  document.addEventListener("pointerover", listen, true);
  return () => document.removeEventListener("pointerover", listen, true);
}
