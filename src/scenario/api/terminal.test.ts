import { expect, test } from "vitest";
import { findOnPath } from "../../environments/tools/executables.ts";
import { startProcess } from "../../process/group.ts";
import { onTerminal, Typist } from "./terminal.ts";

const typedBy = (typist: Typist) => `${typist.keys.read() ?? ""}`;

test("an answer is typed only once the program has shown a key, however its output is cut", () => {
  const question = "Hello\r\n\x1b[1m? Name: \x1b[0m\x1b7\x1b[6n";
  for (let cut = 1; cut < question.length; cut++) {
    const typist = new Typist([
      [/Name:/, "Ada"],
      [/Age:/, "36"],
    ]);

    const lines = typist.sees(question.slice(0, cut)) + typist.sees(question.slice(cut));

    expect([lines, typist.rest, typedBy(typist)]).toEqual(["Hello\n", "? Name: ", "~\x1b[50;250R"]);
    typist.sees("~");
    expect([typedBy(typist), typist.awaited]).toEqual(["\x7fAda\r", /Age:/]);
  }
});

test.runIf(process.platform === "linux" && findOnPath("script", process.env))(
  "the command has a terminal, its arguments as they were, and its own exit code",
  async () => {
    const [file = "", ...args] = onTerminal(["sh", "-c", 'test -t 0 && echo "$0" && exit 7', "it's $HOME"]);
    const typist = new Typist([]);
    let output = "";
    const onOutput = (chunk: string) => {
      output += typist.sees(chunk);
    };

    const { code } = await startProcess(file, args, { env: process.env, input: typist.keys, onOutput }).exited;

    expect({ code, output }).toEqual({ code: 7, output: "it's $HOME\n" });
  },
);
