// One call of the CLI under test: its process, its entries in the record, and the wait for its end.

import { EventEmitter, once } from "node:events";
import { mapValues } from "es-toolkit";
import type * as z from "zod";
import { Failure } from "../../contract/failure.ts";
import { type Env, startProcess } from "../../process/group.ts";
import { LongText } from "../../record/long-text.ts";
import { errorLine } from "../engine/error-line.ts";
import { watchForCredentials } from "../engine/leavings.ts";
import type { Session } from "../engine/session.ts";
import { type Wait, type WaitOptions, wait } from "../engine/wait.ts";
import { type CliResult, commandLine, parseJson, shaped } from "./cli-result.ts";
import { type Answer, onTerminal, Typist } from "./terminal.ts";

export interface CallOptions extends WaitOptions {
  env?: Env | undefined;
  input?: string | undefined;
  /** Runs it on a terminal, and gives these answers in order. Its stderr then goes to stdout. Needs `cli:prompts`. */
  answers?: Answer[] | undefined;
}

interface Call extends Pick<Wait, "needsRunning"> {
  args: string[];
  cwd: string;
  /** The whole environment. The record keeps only the variables in the options. */
  env: Env;
}

export interface CliProcess {
  finished: Promise<CliResult>;
  kill(signal: NodeJS.Signals): void;
  /** Resolves once its output holds this text. It has no deadline, so give it to `timeline.waitFor`. */
  prints(text: string): Promise<void>;
}

export async function startCli(
  session: Session,
  { args, cwd, env, needsRunning }: Call,
  options: CallOptions,
): Promise<CliProcess> {
  const { record, names, activity, run, owned } = session;
  const typist = options.answers && new Typist(options.answers);
  const command = [...run.subjects.cli.command, ...args];
  const [file = "", ...rest] = typist ? onTerminal(command) : command;
  const leftCredentials = await watchForCredentials(session);
  // The scenario may have ended meanwhile, and nothing would then stop the process.
  session.signal.throwIfAborted();

  const { credentials } = names;
  const texts = { stdout: new LongText(credentials), stderr: new LongText(credentials), output: new LongText() };
  const growth = new EventEmitter();
  const prints = async (wanted: string): Promise<void> => {
    while (!`${texts.output}`.includes(wanted)) await once(growth, "output");
  };
  const note = (chunk: string, stream: "stdout" | "stderr"): void => {
    texts[stream].add(chunk);
    texts.output.add(chunk);
    activity.progressed();
    growth.emit("output");
  };
  const onOutput: typeof note = (chunk, stream) => note(typist?.sees(chunk) ?? chunk, stream);
  const running = owned.use(startProcess(file, rest, { env, cwd, input: typist?.keys ?? options.input, onOutput }));
  const call = { by: "cli", pid: running.pid ?? 0, args } as const;
  const answers = options.answers?.map(([question, typed]): [string, string] => [`${question}`, typed]);
  record.add({ source: "call", time: Date.now(), ...call, cwd, env: options.env, input: options.input, answers });
  const description = {
    headline: () => `func ${args[0]} did not finish.`,
    owner: "cli" as const,
    step: `${args[0]} ends`,
    cause: () => `${args[0]}: ${errorLine(`${texts.output}`)}`,
    outlastsRest: true,
    needsRunning,
    wanted: `${commandLine(args)} ends`,
    seen: () => `${texts.output}${typist?.rest ?? ""}`.trim().split("\n").slice(-10).join("\n") || "no output",
    silenceSeconds: options.silenceSeconds,
  };
  const finished = wait(session, description, async (signal) => {
    signal.addEventListener("abort", () => running.stop());
    const exit = await running.exited;
    if (typist) note(typist.rest, "stdout");
    const { stdout, stderr, output } = mapValues(texts, String);
    const held = [...new Set([...texts.stdout.credentials, ...texts.stderr.credentials])];
    record.add({ source: "exit", time: Date.now(), ...call, code: exit.code, stdout, stderr, credentials: held });
    signal.throwIfAborted();
    // A process that is killed cannot tidy up.
    if (exit.signal !== "SIGKILL") await leftCredentials();
    if (exit.outputHeld) {
      const consequence = "Whatever reads its output to the end, as an operator does, would hang.";
      throw new Failure(`func ${args[0]} exited, but left a process that keeps its output open.\n\n${consequence}`, {
        owner: "cli",
        cause: `${args[0]}: output held`,
      });
    }
    if (exit.code === 0 && typist?.awaited) {
      const cause = `${args[0]}: no question ${typist.awaited}`;
      throw new Failure(`func ${args[0]} asked nothing like ${typist.awaited}.\n\n${output}`, {
        owner: "cli",
        cause,
      });
    }
    const json = <T>(shape?: z.ZodType<T>): T => shaped(`What func ${args[0]} printed`, parseJson(args, stdout), shape);
    return { ...exit, stdout, stderr, output, json };
  });
  // The scenario may fail for another reason before it looks.
  finished.catch(() => {});
  return { finished, kill: running.kill, prints };
}
