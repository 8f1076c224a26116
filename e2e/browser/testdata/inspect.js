// inspect returns what is wrong with the page as it is now shown, a line for each fault.
// It needs axe-core to have been loaded.
async function inspect() {
  const closed = [...document.querySelectorAll("details:not([open])")];
  closed.forEach((details) => (details.open = true));
  const faults = [...offScreen(), ...(await inaccessible())];
  closed.forEach((details) => (details.open = false));
  return faults;
}

const brief = (html) => html.replace(/\s+/g, " ").slice(0, 160);

async function inaccessible() {
  const runOnly = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"];
  const { violations } = await axe.run({ runOnly, resultTypes: ["violations"], selectors: false });
  return violations.map(({ id, nodes }) => {
    const why = nodes[0].failureSummary.split("\n")[1].trim();
    return `${id}: ${why} (${nodes.length} in all, first ${brief(nodes[0].html)})`;
  });
}

// offScreen finds a page that scrolls sideways, and boxes that cut off or scroll what they hold.
function offScreen() {
  // Code keeps its lines, a field scrolls with its caret, and the rest are shortened on purpose.
  const mayScroll = (e) => e.matches("pre, pre *, :has(> table.code), input, select, textarea, svg, .unseen, .skip") ||
    getComputedStyle(e).textOverflow === "ellipsis";
  const clips = (e) => e === document.documentElement || getComputedStyle(e).overflowX !== "visible";
  return [...document.querySelectorAll("*")].filter((e) => e.scrollWidth > e.clientWidth + 1 && clips(e) && !mayScroll(e)).map((box) => {
    const edge = box.getBoundingClientRect().right + 1;
    const culprit = [...box.querySelectorAll("*")].find((e) => e.getBoundingClientRect().right > edge) ?? box;
    return `off-screen: ${box.scrollWidth} px in a box of ${box.clientWidth} (${brief(culprit.outerHTML)})`;
  });
}
