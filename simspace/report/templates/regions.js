// The table of regions: which rows are shown, and the views of the chosen one.
{
  const views = JSON.parse(document.getElementById("region-data").textContent);
  const rows = [...document.querySelectorAll("#regions tbody tr")];
  const find = document.getElementById("find");
  const unfold = document.getElementById("unfold");
  const nameOf = (row) => row.cells[0].textContent;

  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function classKey(classes) {
    const names = classes.map(([name, tint]) => element("span", { style: `--class: ${tint}` }, name));
    return element("p", { className: "key" }, ...names);
  }

  function figureOf(view, { figure, sketch }) {
    if (figure) return document.getElementById(`figure-${figure}`).content.cloneNode(true);
    if (!sketch) return element("p", {}, "There is no result for this region.");
    const drawings = sketches[view.kind](view.shared, sketch);
    const caption = element("figcaption", {}, view.caption);
    return element("figure", {}, ...drawings, classKey(view.shared.key ?? []), caption);
  }

  function choose(index) {
    rows.forEach((row, at) => (row.ariaCurrent = at === index ? "true" : null));
    document.getElementById("chosen").textContent = nameOf(rows[index]);
    const panels = views.map((view) => {
      const entry = view.entries[index];
      const [title, statistics] = [element("h4", {}, view.title), element("p", {}, entry.statistics)];
      return element("div", {}, title, figureOf(view, entry), statistics);
    });
    document.getElementById("views").replaceChildren(...panels);
  }

  function filter() {
    const sought = find.value.trim().toLowerCase();
    for (const row of rows) {
      const isFolded = "folded" in row.dataset && !unfold.checked;
      row.hidden = sought ? !nameOf(row).toLowerCase().includes(sought) : isFolded;
    }
  }

  rows.forEach((row, index) => row.addEventListener("click", () => choose(index)));
  find.addEventListener("input", filter);
  unfold?.addEventListener("change", filter);
  choose(0);
}
