import { type Credentials, portableKey } from "../../../credentials/credentials.ts";
import { runProcess } from "../../../process/group.ts";
import type { Context } from "../context.ts";

const TIMEOUT_MS = 30_000;

/** Asks `docker-credential-NAME`. It has no terminal and its stdin is closed, so it cannot wait for an answer. */
export async function askHelper(
  name: string,
  host: string,
  { env, signal }: Context,
): Promise<Credentials | undefined> {
  const program = `docker-credential-${name}`;
  const failure = (why: string): Error =>
    new Error(
      `the credential helper ${program} gave no credentials for ${host}: ${why}; log in again, or pass --registry-authfile`,
    );
  if (!/^[\w.-]+$/.test(name)) throw failure("that is not the name of a program");

  const deadline = AbortSignal.timeout(TIMEOUT_MS);
  const options = { env, input: portableKey(host), signal: AbortSignal.any([signal, deadline]) };
  const { code, stdout, stderr } = await runProcess(program, ["get"], options).catch((error) => {
    throw deadline.aborted ? failure(`it did not answer within ${TIMEOUT_MS / 1000}s`) : error;
  });
  if (code !== 0 && /credentials not found/i.test(stdout + stderr)) return undefined;
  if (code === 127) throw failure("it is not on the PATH");
  // Helpers report errors on either stream, but JSON on stdout would be the credentials.
  const said = (stderr.trim() || (stdout.includes("{") ? "" : stdout.trim())).slice(0, 300);
  if (code !== 0) throw failure(`it exited with ${code}${said && ` (${said})`}`);

  const { Username: username, Secret: secret } = parseAnswer(stdout) ?? {};
  if (typeof username !== "string" || typeof secret !== "string") throw failure("its answer is not the expected JSON");
  if (!secret) return undefined;
  return username === "<token>"
    ? { kind: "identity-token", token: secret }
    : { kind: "password", username, password: secret };
}

function parseAnswer(text: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
