import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeEach, expect, onTestFinished, test } from "vitest";
import which from "which";
import { attempt, check, checked, failed, miss, record, recordOf, START } from "../../test/support/sample-run.ts";
import type { Line } from "../record/entries.ts";
import { scratchDir } from "../util/scratch-dir.ts";
import { judge } from "../verdict/judge.ts";
import type { RunRecord } from "../verdict/results.ts";
import { issueOf } from "./issue.ts";
import { renderJunit } from "./junit.ts";
import { writeReports } from "./store.ts";

const executablePath =
  process.env.FUNC_CONFORMANCE_CHROMIUM ??
  ["chromium", "chromium-browser", "google-chrome"].flatMap((name) => which.sync(name, { nothrow: true }) ?? [])[0];

let browser: Browser | undefined;
beforeEach(({ skip }) => skip(!executablePath, "needs chromium on PATH, or FUNC_CONFORMANCE_CHROMIUM"));
afterAll(() => browser?.close());

const timeline: Line[] = [
  { time: START + 900, source: "registry", summary: "pull as anonymous: 401", problem: true },
  { time: START + 100, source: "cli", summary: "func deploy", detail: "Deployed." },
  { time: START + 500, source: "api", summary: "create secrets" },
];
const RUN = record(
  [
    attempt("polls", { suite: "git", level: "should", basis: "advice" }),
    attempt("handover", {
      checks: [
        miss("type", "the Secret was refused", { wanted: "name: a\ntype: docker", seen: "name: a\ntype: Opaque" }),
        check("rebuild", "blocked", '"type" did not pass'),
      ],
      record: recordOf(timeline),
    }),
    checked("leaky", "a log"),
    attempt("racy", { record: recordOf(timeline) }),
    failed("racy", "late", { record: recordOf(timeline) }),
  ],
  { unusedRights: ["get secrets", "delete secrets"] },
);

/** Opens the page from disk. The test fails on any script error, refusal by the page's policy, or request. */
async function open(run: RunRecord, hash = "", options: BrowserContextOptions = {}) {
  const dir = await scratchDir();
  await writeReports(judge(run), dir);
  browser ??= await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  const page = await browser.newPage(options);
  const url = pathToFileURL(join(dir, "report.html")).href;
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url + hash);
  return page;
}

const shown = (page: Page) => page.locator(".scenario:visible").evaluateAll((rows) => rows.map(({ id }) => id));

test("filters combine, and a link brings back a row that they hide", async () => {
  const page = await open(RUN);
  expect(await shown(page)).toEqual(["handover", "racy", "leaky", "polls"]);
  await page.getByRole("button", { name: "Failed" }).click();
  expect(await shown(page)).toEqual(["handover", "racy"]);
  await page.getByLabel("Search scenarios").fill("opaque REFUSED");
  expect(await shown(page)).toEqual(["handover"]);
  await page.getByLabel("Suite").selectOption("git");
  expect(await page.getByText("No scenario matches.").isVisible()).toBe(true);

  await page.locator("header").getByRole("link", { name: "no-leak" }).click();
  await page.locator("[id='invariant:no-leak']").getByRole("link", { name: "leaky" }).click();
  await page.locator("#leaky[open]").waitFor();
  await page.getByLabel("Level").selectOption("should");
  expect(await shown(page)).toEqual(["polls"]);
  await page.getByLabel("Basis").selectOption("expected");
  expect(await shown(page)).toEqual([]);
});

test("a link opens a failure with wanted against seen, its command and its timeline", async () => {
  const page = await open(RUN, "#handover", { permissions: ["clipboard-read", "clipboard-write"] });
  const row = page.locator("#handover");
  const entries = () => row.locator(".entries li:visible").allInnerTexts();
  expect(await row.locator("mark").allInnerTexts()).toEqual(["type: docker", "type: Opaque"]);
  expect(await row.locator(".checks li").allInnerTexts()).toEqual(['rebuild "type" did not pass', "main"]);

  await row.getByRole("button", { name: "Copy", exact: true }).click();
  await row.getByRole("button", { name: "Copied" }).waitFor();
  expect(await page.evaluate("navigator.clipboard.readText()")).toBe(
    "func-conformance run --cli 'my bin/func' --scenario handover",
  );

  await row.getByRole("button", { name: "Copy bug report" }).click();
  await row.locator(".issue").getByRole("button", { name: "Copied" }).waitFor();
  expect(await page.evaluate("navigator.clipboard.readText()")).toBe(issueOf(judge(RUN), "handover"));

  await row.getByText("func deploy").click();
  expect(await entries()).toEqual([
    "+0.100s\ncli\nfunc deploy\nDeployed.",
    "+0.500s\napi\ncreate secrets",
    "+0.900s\nregistry\npull as anonymous: 401",
  ]);
  await row.getByLabel("API").uncheck();
  expect(await entries()).toHaveLength(2);
  await row.getByLabel("Problems only").check();
  expect(await entries()).toEqual([expect.stringContaining("401")]);
  await row.locator(".from-api .track").click();
  expect(await page.locator(":focus").innerText()).toContain("create secrets");
  await row.getByLabel("Filter entries").fill("deployed");
  expect(await entries()).toEqual([expect.stringContaining("func deploy")]);
});

test("the keyboard alone finds a flaky scenario and opens its failing attempt", async () => {
  const page = await open(RUN);
  await page.keyboard.type("/holds");
  for (const key of ["Enter", "j", "j", "k", "Enter"]) await page.keyboard.press(key);
  await page.locator("#racy .attempt[open] .entries").waitFor();
  expect(await page.locator("#racy .attempt[open] > summary").innerText()).toContain("Attempt 2");
});

test("the page follows the system's theme, and can be switched", async () => {
  const page = await open(RUN, "", { colorScheme: "dark" });
  const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
  expect(await background()).toBe("rgb(15, 19, 25)");
  await page.getByRole("button", { name: "Switch theme" }).click();
  expect(await background()).toBe("rgb(255, 255, 255)");
});

test("the verdict, subjects, reasons and unused rights need no script", async () => {
  const page = await open(RUN, "", { javaScriptEnabled: false });
  expect(await page.locator("body").innerText()).toMatch(
    /Failed.*func-ref-operator v1.0.0.*Tekton Pipelines.*the Secret was refused.*No credential leaks.*get, delete/s,
  );
});

test("a subject's text stays text in the page and in the XML, and does not widen a phone's screen", async () => {
  const text = `</script><!--<script></pre><img src=x>"'&amp;]]>${"w".repeat(300)}`;
  const entry = { time: START, source: "log" as const, summary: text, detail: text };
  const run = record([attempt("a", { checks: [miss(text, text, { seen: text })], record: recordOf([entry]) })], {
    error: text,
    rerun: [text],
  });
  const page = await open(run, "#a", { viewport: { width: 380, height: 700 } });
  expect(await page.locator(".entries .summary").innerText()).toBe(text);
  expect(await page.locator(".reason").innerText()).toBe(text);
  expect(await page.locator("img").count()).toBe(0);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBeLessThanOrEqual(380);

  const xml = renderJunit(judge(record([failed("a", `${text}\0\ud800`)])));
  const message = await page.evaluate(
    (source) => new DOMParser().parseFromString(source, "text/xml").querySelector("failure")?.getAttribute("message"),
    xml,
  );
  expect(message).toBe(`${text}\ufffd\ufffd`);
});

test("a large run draws only the timeline that is opened", async () => {
  const long = Array.from({ length: 400 }, (_, n) => ({
    time: START + n,
    source: "api" as const,
    summary: `get ${n}`,
  }));
  const page = await open(
    record(Array.from({ length: 130 }, (_, n) => attempt(`s${n}`, { record: recordOf(long) }))),
    "#s129",
  );
  await page.locator("#s129").getByText("400 of 400 entries").waitFor();
  expect(await page.locator(".entries li").count()).toBe(400);
});

test("a failure's timeline opens at its end", async () => {
  const long = Array.from({ length: 100 }, (_, n) => ({ time: START + n, source: "api" as const, summary: `${n}` }));
  const page = await open(record([failed("a", "no", { record: recordOf(long) })]), "#a");
  const below = await page
    .locator(".entries")
    .evaluate((list) => list.scrollHeight - list.clientHeight - list.scrollTop);
  expect(below).toBeLessThan(2);
});
