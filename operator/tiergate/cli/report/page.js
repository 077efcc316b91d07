"use strict";
// Every value reaches the page through append(), which makes text of a string.
const run = JSON.parse(document.getElementById("data").textContent);
const sides = ["baseline", "candidate"].filter((side) => run[side]);
const PAGE_SIZE = 100;
const GROUPS_SHOWN = 200;

const $ = (selector) => document.querySelector(selector);
const number = (value) => value.toLocaleString("en");
const percent = (share) => `${(share * 100).toFixed(1)}%`;
const points = (share) => `${share > 0 ? "+" : ""}${(share * 100).toFixed(1)}`;
const rate = (score) => (score.total ? score.passed / score.total : 0);
const verb = run.agreement ? "agreed" : "passed";
const short = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const money = (value, atMost) => `${atMost ? "at most " : ""}${short(value)} ${run.currency ?? ""}`.trim();
const capital = (word) => word[0].toUpperCase() + word.slice(1);
const found = run.agreementScore;
const STATES = { Worse: "Worse", Unsettled: "Unsettled", Unknown: "Unknown", NotShownWorse: "Not shown worse" };
const AGREEMENTS = { Unjudged: "Not judged", Logged: "Reference, from the log", Asked: "Reference, asked afresh" };
const label = (side) => `${capital(side)}${run[side].logged ? " (the log)" : ""} · ${run[side].tier} · ${run[side].model}`;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}
const html = (tag, classes, ...children) => filled(document.createElement(tag), { class: classes }, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const badge = (text, tone = text) => html("span", `badge ${tone}`, text);

function drawHeader() {
  const { name, version, rule, digest } = run.evalSet;
  const set = [name && `EvalSet ${name}`, version && `version ${version}`, rule].filter(Boolean).join(", ");
  const change = sides.map((side) => run[side].tier).join(" → ");
  document.title = `${run.phase ?? "Report"}: ${run.agent} · tiergate`;
  filled($("header"), {}, [
    html("small", "", ["tiergate", run.namespace, set].filter(Boolean).join(" · ")),
    html("h1", "", run.agent, html("span", "soft", change), run.phase && badge(run.phase)),
    html("p", "", `${capital(run.message)}.`),
    run.shows && html("p", "shows", run.shows),
    run.notes.map((note) => html("p", "soft", note)),
    run.output && html("pre", "", run.output),
  ]);
  $("footer").append(`Run ${run.run} ended at ${run.at}. Content ${digest}. Long replies are cut in the middle.`);
}

function drawFigures() {
  const figure = (title, value, detail, tone = "") =>
    html("div", `card ${tone}`, html("h2", "", title), html("strong", "", value), html("small", "", detail));
  const figures = sides.filter((side) => run[side].score && !run[side].logged).map((side) => {
    const { score, interval, reused } = run[side];
    const open = score.total - score.passed - score.failed;
    const detail = `${number(score.passed)} of ${number(score.total)} ${verb}`;
    const more = (open ? `, ${number(open)} without an answer` : "") + (reused ? ", in an earlier run" : "");
    return figure(label(side), interval ? percent(rate(score)) : "Incomplete", detail + more, side);
  });
  if (found) {
    const open = found.unjudged ? `, ${number(found.unjudged)} different and not judged` : "";
    const counts = [found.wins, found.ties, found.losses].map(number).join(" · ");
    figures.push(figure("Wins · ties · losses", counts, `${number(found.same)} more were the same${open}`, run.phase));
  } else if (run.cases.length) {
    const { Regressed = 0, Failed = 0, Improved = 0 } = run.counts;
    const critical = run.cases.filter((row) => row.critical && row.candidate?.result === "Fail").length;
    const [title, count] = run.baseline ? ["Regressions", Regressed] : ["Failures", Failed];
    const detail = (run.baseline ? `${number(Improved)} improved, ` : "") + `${number(critical)} critical failed`;
    figures.push(figure(title, number(count), detail, count ? "Failed" : "Passed"));
  }
  if (run.judge?.test) {
    const { model, skill, fit, countsWins, test } = run.judge;
    const said = [`It saw ${test.defectsWorse} of ${test.defects} planted defects`];
    if (test.defectsBetter) said.push(`preferred ${test.defectsBetter}`);
    if (test.controls) said.push(`took sides on ${test.controlsWorse + test.controlsBetter} of ${test.controls} harmless changes`);
    const detail = `${said.join(", ")}.${countsWins === false ? " Length sways it, so its wins do not count." : ""}`;
    figures.push(figure(`Judge · ${model}`, `${fit ? "Skill" : "Unfit:"} ${skill.toFixed(2)}`, detail, fit ? "" : "Inconclusive"));
  } else if (found && run.judge) {
    figures.push(figure(`Judge · ${run.judge.model}`, "Not tested", "It is tested at the first difference."));
  }
  if (run.tokens) {
    const paid = [...sides.filter((side) => !run[side].reused).map((side) => run[side].usage), run.judgeUsage];
    const calls = paid.reduce((sum, usage) => sum + (usage?.calls ?? 0), 0);
    const tokens = (paid.some((usage) => usage?.estimated) ? "about " : "") + number(run.tokens);
    const inCalls = calls ? ` in ${number(calls)} calls` : "";
    const cost = run.cost == null ? null : money(run.cost, run.costIsUpperBound);
    const priced = ["Cost of this run", cost, `${tokens} tokens${inCalls}`];
    figures.push(figure(...(cost ? priced : ["Tokens", tokens, `used${inCalls}; no tier has a price`])));
  }
  $("#figures").append(...figures);
}

// rows: {name, tone, value, lower, upper, text}. rules: {at, tone}. All values are shares of 1.
function plot(rows, rules, tick) {
  const values = [...rows.flatMap((row) => [row.lower, row.upper]), ...rules.map((rule) => rule.at)];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const step = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5].find((size) => (most - least) / size <= 5);
  const first = Math.floor(least / step);
  const last = Math.max(Math.ceil(most / step), first + 1);
  const x = (value) => 82 + (285 * (value / step - first)) / (last - first);
  const bottom = rows.length * 26 + 4;
  const upright = (at, tone) => svg("line", { x1: x(at), x2: x(at), y1: 0, y2: bottom, class: tone });
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  const summary = rows.map((row) => `${row.name}: ${row.text}`).join("; ");
  return svg(
    "svg",
    { viewBox: `0 0 500 ${bottom + 18}`, role: "img", "aria-label": summary },
    ticks.map((at) => upright(at, "grid")),
    ticks.map((at) => svg("text", { x: x(at), y: bottom + 14, "text-anchor": "middle" }, tick(at))),
    rules.map((rule) => upright(rule.at, rule.tone)),
    rows.map((row, index) => {
      const y = 15 + index * 26;
      return svg(
        "g",
        { class: row.tone },
        svg("text", { x: 0, y: y + 4 }, row.name),
        svg("line", { x1: x(row.lower), x2: x(row.upper), y1: y, y2: y, class: "range" }),
        row.value != null && svg("circle", { cx: x(row.value), cy: y, r: 5.5 }),
        svg("text", { x: 500, y: y + 4, "text-anchor": "end", class: "value" }, row.text),
      );
    }),
  );
}

function intervalCard() {
  const whole = (share) => +(share * 100).toFixed(1);
  const rows = sides.filter((side) => run[side].interval && !run[side].logged).map((side) => {
    const { score, interval } = run[side];
    const text = `${percent(interval.lower)} to ${percent(interval.upper)}`;
    return { name: capital(side), tone: side, value: rate(score), text, ...interval };
  });
  if (!rows.length) return null;
  const title = html("h2", "", `${run.agreement ? "Agreement" : "Pass rate"}, with 95% Wilson intervals`);
  const card = filled(html("div", "card"), { id: "intervals" }, [title, plot(rows, [], (at) => `${whole(at)}%`)]);
  if (run.difference) {
    const value = found ? null : rate(run.candidate.score) - rate(run.baseline.score); // Rates leave wins out.
    const andSlices = run.slices.length ? ", and no slice may be worse" : "";
    const margin = found?.allowedLoss ?? run.margin;
    const text = `${points(run.difference.lower)} to ${points(run.difference.upper)}`;
    const rules = [{ at: 0, tone: "zero" }, ...(margin ? [{ at: -margin, tone: "margin" }] : [])];
    filled(card, {}, [
      html("h2", "", `Candidate minus baseline in points, with one-sided ${whole(run.confidence ?? 0.95)}% bounds`),
      plot([{ name: "Difference", tone: run.phase, value, text, ...run.difference }], rules, (at) => `${whole(at)}`),
      margin && html("small", "", `To pass, the bar must lie right of the dashed margin, ${points(-margin)}${andSlices}.`),
    ]);
  }
  return card;
}

function profileCard() {
  const measured = sides.filter((side) => run[side].profile);
  if (!measured.length) return null;
  const shown = (value, unit = "") => (value == null ? "unknown" : short(value) + unit);
  const cost = ({ costPerThousand: exact, costPerThousandAtMost: bound }) =>
    (exact ?? bound) == null ? "unknown" : money(exact ?? bound, exact == null);
  const figures = [
    ["Time, p50", "p50Seconds", " s"],
    ["Time, p95", "p95Seconds", " s"],
    ["Tokens in", "inputTokens"],
    ["Tokens out", "outputTokens"],
    ["Cost per 1,000"],
  ];
  const header = ["", ...measured.map(capital)].map((title) => html("small", "", title));
  const rows = figures.map(([title, key, unit]) => {
    const cells = measured.map((side) => run[side].profile).map((each) => html("b", "", key ? shown(each[key], unit) : cost(each)));
    return html("div", "", html("span", "", title), cells);
  });
  const grid = html("div", "profile", html("div", "", header), rows);
  return html("div", "card", html("h2", "", "Time and cost of one answer"), grid);
}

function groupCard(title, groups, select) {
  if (!groups.length) return null;
  const buttons = groups.slice(0, GROUPS_SHOWN).map((group, index) => {
    const bars = sides.map((side) => {
      const share = html("span", "");
      share.style.width = percent(rate(group[side]));
      return html("span", `bar ${side}`, share);
    });
    const score = (side) => `${group[side].passed}/${group[side].total}`;
    const worse = rate(group.candidate) < (run.baseline ? rate(group.baseline) : 1);
    const parts = [html("span", "", group.name), html("span", "", bars), html("span", "", score("candidate"))];
    const button = html("button", worse ? "group Failed" : "group", parts);
    button.title = [group.name, ...sides.map((side) => `${side} ${score(side)}`)].join("\n");
    button.onclick = () => toggle(select, index);
    return button;
  });
  const more = groups.length > GROUPS_SHOWN && html("small", "", "The filter below lists the others.");
  return html("div", "card", html("h2", "", title), html("div", "groups", buttons), more);
}

function sliceCard() {
  if (!run.slices.length) return null;
  const shown = run.slices.slice(0, GROUPS_SHOWN);
  const ends = shown.flatMap(({ difference }) => (difference ? [difference.lower, difference.upper] : []));
  const [least, most] = [Math.min(-2 * run.margin, ...ends), Math.max(run.margin, ...ends)];
  const span = (classes, from, to) => {
    const node = html("span", classes);
    node.style.left = percent((from - least) / (most - least));
    node.style.width = percent((to - from) / (most - least));
    return node;
  };
  const rows = shown.map(({ tag, state, cases, lost, gained, difference }) => {
    const marks = [span("zero", 0, 0), span("margin", -run.margin, -run.margin)];
    const button = html("button", `group slice ${state}`, [
      html("span", "", tag),
      html("small", "", `${number(lost)} lost, ${number(gained)} gained of ${number(cases)}`),
      html("span", "axis", difference && span("range", difference.lower, difference.upper), marks),
      html("small", "", difference ? `${points(difference.lower)} to ${points(difference.upper)}` : "not asked"),
      badge(STATES[state], state),
    ]);
    button.onclick = () => toggle($("#tag"), run.tags.findIndex((each) => each.name === tag));
    return button;
  });
  const rule = `A slice fails the run once it is shown to lie left of the dashed margin, ${points(-run.margin)}.`;
  const more = run.slices.length > GROUPS_SHOWN ? ` These are the ${GROUPS_SHOWN} gravest.` : "";
  return filled(html("div", "card"), { id: "slices" }, [
    html("h2", "", "Slices: candidate minus baseline in points, with one-sided 95% bounds"),
    html("div", "groups", rows),
    html("small", "", `${rule} One that is not shown worse is not shown to be good, and a small one is unknown.${more}`),
  ]);
}

function toggle(select, index) {
  select.value = select.value === `${index}` ? "" : index;
  applyFilters();
}

function effort({ seconds, inputTokens, outputTokens }) {
  const tokens = inputTokens == null ? "" : `, ${number(inputTokens)} tokens in, ${number(outputTokens ?? 0)} out`;
  return `${short(seconds)} s${tokens}`;
}

const isReference = (answer) => ["Logged", "Asked"].includes(answer?.agreement);

function answerCell(side, row) {
  const answer = row[side];
  if (!answer) return filled(html("td", ""), { "data-side": label(side) }, [badge("Not asked", "Unasked")]);
  const { agreement, result, checks } = answer;
  const tone = agreement === "Unjudged" ? agreement : result;
  const isJudged = ["Win", "Tie", "Loss"].includes(agreement);
  const isCompared = (check) => agreement && check.type === "matches_reference";
  const told = checks.filter((check) => !check.passed || (isJudged && isCompared(check)));
  const cause = (check) =>
    isJudged && isCompared(check) && check.detail ? capital(check.detail) : [check.reason, check.detail].filter(Boolean).join(": ");
  const mark = ({ passed, type }) => html("span", passed ? "check Pass" : "check Fail", passed ? "✓ " : "✗ ", type);
  const excerpt = answer.excerpt || (isReference(answer) && row.reference);
  return filled(html("td", tone), { "data-side": label(side) }, [
    html(
      "div",
      "marks",
      badge(AGREEMENTS[agreement] ?? agreement ?? result, isReference(answer) && result === "Pass" ? "Unasked" : tone),
      checks.filter((check) => !isCompared(check)).map(mark),
    ),
    excerpt && html("pre", "", excerpt),
    answer.seconds != null && html("small", "effort", effort(answer)),
    answer.trajectory.length && html("small", "", `Tools: ${answer.trajectory.join(" → ")}`),
    (told.length ? told.map(cause) : [answer.reason]).map((words) => words && html("div", "cause", words)),
  ]);
}

function caseRow(row) {
  const changed = ["Regressed", "Improved"].includes(row.change) && badge(row.change);
  const tags = row.topUp ? [badge(`top-up of ${row.topUp}`, "tag")] : row.tags.map((tag) => badge(tag, "tag"));
  const about = html("div", "marks", html("b", "id", row.id), changed, row.critical && badge("critical"), tags);
  const reference = row.reference && !isReference(row.baseline) && [html("small", "", "Reference"), html("pre", "", row.reference)];
  const first = html("td", "", about, row.input && html("pre", "input", row.input), reference);
  return html("tr", row.change, first, sides.map((side) => answerCell(side, row)));
}

const searchTexts = new Map();
function searchText(row) {
  if (!searchTexts.has(row)) {
    const answers = sides.map((side) => row[side]).filter(Boolean);
    const said = answers.flatMap((a) => [a.excerpt, a.reason, ...a.trajectory, ...a.checks.map((c) => c.detail)]);
    searchTexts.set(row, [row.id, row.input, row.reference, ...row.tags, ...said].join("\n").toLowerCase());
  }
  return searchTexts.get(row);
}

const state = { change: "", matching: run.cases, start: 0 };

function applyFilters() {
  const words = $("#search").value.trim().toLowerCase();
  const [tag, check] = [run.tags[$("#tag").value], run.checks[$("#check").value]];
  const critical = $("#critical").checked;
  state.matching = run.cases.filter(
    (row) =>
      (!state.change || row.change === state.change) &&
      (!critical || row.critical) &&
      (!tag || (row.topUp ? row.topUp === tag.name : row.tags.includes(tag.name))) &&
      (!check || row.candidate?.checks.some((each) => each.type === check.name && !each.passed)) &&
      (!words || searchText(row).includes(words)),
  );
  for (const button of $("#changes").children) button.setAttribute("aria-pressed", button.value === state.change);
  $("#clear").hidden = !(state.change || critical || tag || check || words);
  drawPage(0);
}

function drawPage(start) {
  const total = state.matching.length;
  const end = Math.min(start + PAGE_SIZE, total);
  state.start = start;
  $("tbody").replaceChildren(...state.matching.slice(start, end).map(caseRow));
  $("#shown").textContent = total ? `${number(start + 1)} to ${number(end)} of ${number(total)}` : "No case matches.";
  $("#previous").disabled = start === 0;
  $("#next").disabled = end === total;
}

function drawCases() {
  $("#cases").hidden = !run.cases.length;
  $("thead").append(html("tr", "", ["Case", ...sides.map(label)].map((title) => html("th", "", title))));
  for (const [change, count] of [["", run.cases.length], ...Object.entries(run.counts)]) {
    const button = html("button", change, change || "All", html("b", "", number(count)));
    button.value = change;
    button.onclick = () => {
      state.change = change;
      applyFilters();
    };
    $("#changes").append(button);
  }
  run.tags.forEach((tag, index) => $("#tag").append(new Option(tag.name, index)));
  run.checks.forEach((check, index) => $("#check").append(new Option(`Fails ${check.name}`, index)));
  $("#filters").oninput = applyFilters;
  $("#clear").onclick = () => {
    state.change = $("#search").value = $("#tag").value = $("#check").value = "";
    $("#critical").checked = false;
    applyFilters();
  };
  for (const [button, move] of [["#previous", -PAGE_SIZE], ["#next", PAGE_SIZE]]) {
    $(button).onclick = () => {
      drawPage(state.start + move);
      $("#cases").scrollIntoView();
    };
  }
  applyFilters();
}

drawHeader();
drawFigures();
filled($("#charts"), {}, [
  intervalCard(),
  profileCard(),
  !run.slices.length && groupCard(`${capital(verb)}, by tag`, run.tags, $("#tag")),
  (!found || run.checks.length > 1) && groupCard("Passed, by check", run.checks, $("#check")),
  sliceCard(),
]);
drawCases();
