"use strict";

// Text from cases and models reaches the page only through `append`, so it stays text.
const PAGE = 50;
const CHANGES = ["regressed", "suspected", "unscored", "fixed", "flaky"];
const OUTCOMES = { p: "passed", f: "failed", R: "regressed", u: "unscored", "-": "not asked" };

const byId = (id) => document.getElementById(id);
const { nights, columns, rows } = JSON.parse(byId("data").textContent);
const losses = new Map([...document.querySelectorAll(".loss")].map((one) => [one.dataset.case, one]));
const cases = rows
  .map((row) => Object.fromEntries(columns.map((name, at) => [name, row[at]])))
  .sort((a, b) => urgency(a) - urgency(b));
const databases = new Set(cases.map((one) => one.database));
let matching = [];

function urgency(one) {
  return one.change ? CHANGES.indexOf(one.change) : CHANGES.length + Number(one.passed);
}

function outcomesOf(one) {
  const outcome = { true: "passed", false: "failed" }[one.passed];
  return [one.change, one.restarted && "restarted", outcome].filter(Boolean);
}

function labelsOf(one) {
  return [...new Set([...one.tags, ...(databases.size > 1 ? [one.database] : [])])];
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function fill(select, everything, values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  select.add(new Option(everything, ""));
  for (const [value, count] of counts) select.add(new Option(`${value} (${count})`, value));
  select.hidden = !counts.size;
}

function hasWords(text, search) {
  return search.toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function searchable(one) {
  const parts = [one.case_id, one.question, one.sql, one.reason, ...labelsOf(one)];
  return (one.text ??= parts.join(" ").toLowerCase());
}

function rowOf(one) {
  const squares = [...one.nights].map((letter, at) =>
    element("i", { className: letter, title: `${OUTCOMES[letter]} (${nights[at]})` }),
  );
  const badge = one.change && element("span", { className: `badge ${one.change}` }, one.change);
  const summary = element(
    "summary",
    {},
    element("code", {}, one.case_id),
    element("span", {}, `${one.question} `, badge),
    element("span", { className: "nights" }, ...squares),
  );
  const row = element("details", { className: "row" }, summary);
  row.addEventListener("toggle", () => row.append(detailOf(one)), { once: true });
  return row;
}

function detailOf(one) {
  const query = (title, sql) =>
    sql && element("div", {}, element("h4", {}, title), element("pre", {}, sql));
  const loss = losses.get(one.case_id);
  const onclick = () => {
    byId("search-losses").value = "";
    filterLosses();
    loss.open = true;
    loss.scrollIntoView();
  };
  return element(
    "div",
    { className: "detail" },
    element("p", {}, one.reason ?? "Its first sample passed."),
    one.restarted && element("p", {}, `Its evidence restarted: ${one.restarted}.`),
    element("small", {}, [one.database, ...one.tags].join(" · ")),
    element("div", { className: "pair" }, query("Query", one.sql), query("Gold query", one.gold_sql)),
    loss && element("button", { onclick }, "Show before and after"),
  );
}

function showMore() {
  const shown = byId("rows").childElementCount;
  byId("rows").append(...matching.slice(shown, shown + Math.max(PAGE, shown)).map(rowOf));
  byId("more").hidden = byId("rows").childElementCount >= matching.length;
}

function filterCases() {
  const [search, outcome, label] = ["search", "show", "tag"].map((id) => byId(id).value);
  matching = cases.filter(
    (one) =>
      (!outcome || outcomesOf(one).includes(outcome)) &&
      (!label || labelsOf(one).includes(label)) &&
      (!search || hasWords(searchable(one), search)),
  );
  byId("found").value = `${matching.length} of ${cases.length}`;
  byId("rows").replaceChildren();
  showMore();
}

function filterLosses() {
  const search = byId("search-losses").value;
  for (const group of document.querySelectorAll(".group")) {
    const [title, own] = [group.firstElementChild.textContent, [...group.querySelectorAll(".loss")]];
    for (const loss of own) loss.hidden = !hasWords((title + loss.textContent).toLowerCase(), search);
    group.hidden = Boolean(search) && own.every((loss) => loss.hidden);
  }
}

fill(byId("show"), "Any outcome", cases.flatMap(outcomesOf));
fill(byId("tag"), databases.size > 1 ? "Any tag or database" : "Any tag", cases.flatMap(labelsOf).sort());
for (const id of ["search", "show", "tag"]) byId(id).addEventListener("input", filterCases);
byId("more").addEventListener("click", showMore);
byId("search-losses")?.addEventListener("input", filterLosses);
byId("expand")?.addEventListener("click", ({ target }) => {
  const open = target.textContent === "Expand all";
  for (const loss of losses.values()) loss.open = open;
  target.textContent = open ? "Collapse all" : "Expand all";
});
for (const link of document.querySelectorAll("[data-show]")) {
  link.addEventListener("click", () => {
    byId("show").value = link.dataset.show;
    filterCases();
  });
}
filterCases();
