// Stands for a subject that runs under Delve. A headless Delve passes on neither signals nor the exit code, outlives the
// subject, and leaves it running when it is killed itself. To the caller this has to be the subject all the same.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { connect } from "node:net";
import { constants } from "node:os";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setTimeout as delay } from "node:timers/promises";
import type { Waiting } from "./debugging.ts";
import type { Debuggee } from "./subjects.ts";

type Call = <Result>(method: string, params: object) => Promise<{ result: Result | null; error: string | null }>;

const LOOK_MS = 100;
const KILLED = 128 + constants.signals.SIGKILL;

const [settings = "", file = "", ...args] = process.argv.slice(2);
const { dlv, command, notices }: Debuggee = JSON.parse(settings);
process.exit(await (command === undefined || args[0] === command ? runUnderDelve() : runPlainly()));

function runPlainly(): Promise<number> {
  const child = spawn(file, args, { stdio: "inherit", detached: true });
  adopt(child.pid);
  passSignalsTo(child.pid);
  return exitCodeOf(child);
}

async function runUnderDelve(): Promise<number> {
  const flags = ["--headless", "--listen=127.0.0.1:0", "--api-version=2", "--accept-multiclient", "--log-dest=3"];
  const server = spawn(dlv, ["exec", ...flags, file, "--", ...args], { stdio: [0, 1, 2, "pipe"], detached: true });
  adopt(server.pid);
  const ended = exitCodeOf(server);
  const address = await Promise.race([addressIn(server.stdio[3] as Readable), ended]);
  // It has said on stderr why it cannot start.
  if (typeof address === "number") return address;

  const call = connectTo(address);
  // It answers once the subject has been launched.
  const pid = (await Promise.race([call<{ Pid: number }>("ProcessPid", {}), ended.then(() => undefined)]))?.result?.Pid;
  if (pid === undefined) return ended;
  adopt(pid);
  passSignalsTo(pid);
  appendFileSync(notices, `${JSON.stringify({ address } satisfies Waiting)}\n`);
  return Promise.race([awaitExit(call), ended.then(() => KILLED)]);
}

function addressIn(log: Readable): Promise<string> {
  return new Promise((resolve) => {
    createInterface({ input: log }).on("line", (line) => {
      const [address] = /127\.0\.0\.1:\d+$/.exec(line) ?? [];
      if (address) resolve(address);
    });
  });
}

/** Delve's JSON-RPC, one call at a time. A call that it does not answer stays open, and its exit then decides. */
function connectTo(address: string): Call {
  const socket = connect(Number(address.split(":")[1]), "127.0.0.1").on("error", () => {});
  const replies = createInterface({ input: socket }).on("error", () => {});
  return (method, params) =>
    new Promise((resolve) => {
      replies.once("line", (line) => resolve(JSON.parse(line)));
      socket.write(JSON.stringify({ method: `RPCServer.${method}`, params: [params], id: 0 }));
    });
}

/** Delve tells only the client that let the subject run, so the others have to ask. */
async function awaitExit(call: Call): Promise<number> {
  for (;;) {
    const { error } = await call("State", { NonBlocking: true });
    const [, status] = /has exited with status (-?\d+)/.exec(error ?? "") ?? [];
    // A negative one is a signal.
    if (status) return Number(status) < 0 ? 128 - Number(status) : Number(status);
    await delay(LOOK_MS);
  }
}

/** Kills the group that a process leads when this process ends, however it ends. */
function adopt(pid: number | undefined): void {
  if (pid === undefined) return;
  spawn("/bin/sh", ["-c", 'read _; kill -s KILL -- "-$0"', `${pid}`], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
}

function passSignalsTo(pid: number | undefined): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => pid && process.kill(pid, signal));
}

async function exitCodeOf(child: ChildProcess): Promise<number> {
  const [code, signal] = (await once(child, "exit")) as [number | null, NodeJS.Signals];
  return code ?? 128 + constants.signals[signal];
}
