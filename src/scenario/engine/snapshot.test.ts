import { expect, test } from "vitest";
import { commandOf } from "./snapshot.ts";

const call = { source: "call", time: 0, by: "cli", pid: 1, cwd: "hello" } as const;

test("the steps say what was typed at each question", () => {
  expect(commandOf({ ...call, args: ["deploy"], answers: [["/Namespace/", "shop"]] })).toEqual([
    "(cd hello && func deploy)",
    '# At /Namespace/, type "shop".',
  ]);
});

test("the steps give a command its input, as text", () => {
  const [line] = commandOf({ ...call, args: ["invoke"], input: "$(date)" });
  expect(line).toBe("(cd hello && printf %s '$(date)' | func invoke)");
});
