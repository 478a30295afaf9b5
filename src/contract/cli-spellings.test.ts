import { expect, test } from "vitest";
import { gitFlags, gitVariables, spellingsIn } from "./cli-spellings.ts";

const source = { url: "URL", ref: "next", dir: "hello" };

test("a CLI that lists --git-url gets the first spellings, whatever else mentions a source", () => {
  const spellings = spellingsIn("Builds --source code.\n  -g, --git-url string   Repository\n  --source-maps  Keep\n");

  expect(gitFlags(spellings, source)).toEqual(["--git-url", "URL", "--git-branch", "next", "--git-dir", "hello"]);
  expect(gitVariables(spellings, { ref: "next" })).toEqual({ FUNC_GIT_BRANCH: "next" });
});

test.each(["  -s, --source string", "      --source string"])("%s wins over prose about the old flag", (line) => {
  const spellings = spellingsIn(`Combine it with\n  --git-url to build from git.\n\nFlags:\n${line}   Repository\r\n`);

  expect(gitFlags(spellings, source)).toEqual(["--source", "URL", "--revision", "next", "--source-dir", "hello"]);
  expect(gitVariables(spellings, source)).toEqual({
    FUNC_SOURCE: "URL",
    FUNC_REVISION: "next",
    FUNC_SOURCE_DIR: "hello",
  });
});
