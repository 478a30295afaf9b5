import { expect, test } from "vitest";
import { HAND_OVER } from "../contract/features.ts";
import { readCatalogue } from "../run/catalogue.ts";

/** No release of upstream has these, so a subject that has one has chosen to. */
const EXTENSIONS = ["operator:global-credential", "cli:git-secret"];

const catalogue = await readCatalogue();
const idsOf = (isWrong) => catalogue.filter(isWrong).map(({ id }) => id);

test("every scenario has a source", () => {
  expect(idsOf(({ source }) => source.trim() === "")).toEqual([]);
});

test("every scenario says whom it judges", () => {
  expect(idsOf(({ judges }) => judges.length === 0)).toEqual([]);
});

test("the scenario that a matrix calls the hand-over exists, and judges both subjects", () => {
  expect(catalogue.find(({ id }) => id === HAND_OVER)?.judges).toEqual(expect.arrayContaining(["cli", "operator"]));
});

test("advice is a must only for a subject that claims an extension", () => {
  const isExtension = ({ needs }) => needs.some((feature) => EXTENSIONS.includes(feature));
  expect(idsOf((entry) => entry.basis === "advice" && entry.level === "must" && !isExtension(entry))).toEqual([]);
});
