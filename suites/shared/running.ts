// What a developer does with `func run`, whichever builder it has.
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { expect, Failure, type Fixtures, reservePort, z } from "func-conformance";
import { endedEarly, type Started } from "./developer.ts";
import { jsonOf } from "./json.ts";

/** Waits until `run` gives its address. */
export async function serving(started: Started, address: string): Promise<Started> {
  const early = await Promise.race([started.prints(`http://${address}`), started.finished]);
  if (!early) return started;
  throw endedEarly("run", early, `func run exited with ${early.code}`);
}

export const freeAddress = async ({ own }: Fixtures): Promise<string> => `127.0.0.1:${own(await reservePort()).port}`;

export async function invoked({ cli }: Fixtures, cwd: string, ...flags: string[]): Promise<string | undefined> {
  return /"reply": ?"(\w+)"/.exec((await cli.succeeds(["invoke", ...flags], { cwd })).stdout)?.[1];
}

export async function stopsCleanly(started: Started, signal: "SIGINT" | "SIGTERM"): Promise<void> {
  started.kill(signal);
  expect((await started.finished).code, "the exit code").toBeOneOf([0, 130, 143]);
}

/** The body of the first answer at an address. `fetch` may never settle when the connection is closed at once. */
export function answerAt(address: string, signal: AbortSignal): Promise<string> {
  return new Promise((resolve, reject) =>
    get(`http://${address}`, { signal, agent: false }, (response) => resolve(text(response))).on("error", reject),
  );
}

export async function environmentAt({ signal }: Fixtures, address: string): Promise<Record<string, string>> {
  const answer = await answerAt(address, signal).catch(String);
  const reply = z.object({ env: z.record(z.string(), z.string()) }).safeParse(jsonOf(answer));
  if (reply.success) return reply.data.env;
  throw new Failure(`The address that run printed gave: ${answer}`, { wanted: "the function's answer", seen: answer });
}
