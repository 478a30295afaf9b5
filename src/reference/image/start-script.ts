import { parseArgs } from "node:util";
import { UsageError } from "../../util/errors.ts";
import { MIDDLEWARE_PACKAGE } from "./middleware.ts";

export interface Start {
  /** As it was written, which may be without an extension. */
  file: string;
  /** The script's assignments, and its options as the variables that the middleware takes for them. */
  env: Record<string, string>;
}

// Only what means the same in any shell: plain characters, and quotes with nothing to expand in them.
const WORD = /\s*((?:[\w./:=,@%+-]|'[^']*'|"[^"$`\\]*")+)(?:\s+|$)/gy;
const WRAPPERS = ["env", "cross-env", "exec", "npx", "node"];
const MIDDLEWARE = new RegExp(`^(?:(?:\\./)?node_modules/(?:\\.bin/)?)?${MIDDLEWARE_PACKAGE}(?:/bin/cli(?:\\.js)?)?$`);
const OPTIONS = {
  "log-level": { type: "string" },
  "include-raw": { type: "boolean" },
  bodyLimit: { type: "string" },
  port: { type: "string" },
} as const;

/** What `npm start` would run. An image has no npm, so a script that does more than start the middleware is refused. */
export function readStartScript(scripts: Record<string, unknown> = {}): Start | undefined {
  if (!scripts.start) return undefined;
  if (scripts.prestart) refuse("has a prestart script, which would not run; move that to the build script");
  const script = String(scripts.start);
  const matches = [...script.matchAll(WORD)];
  if (matches.map(([text]) => text).join("") !== script) refuse("needs a shell");
  const words = matches.map(([, word = ""]) => word.replace(/'([^']*)'|"([^"]*)"/g, "$1$2"));

  const at = words.findIndex((word) => !WRAPPERS.includes(word) && !/^[a-z_]\w*=/i.test(word));
  if (!MIDDLEWARE.test(words[at] ?? "")) refuse(`runs something other than ${MIDDLEWARE_PACKAGE}`);
  const assigned = words.slice(0, at).flatMap((word) => (word.includes("=") ? [word.split(/=(.*)/s, 2)] : []));
  const { values, positionals } = optionsIn(words.slice(at + 1));
  const [file, ...more] = positionals;
  if (!file || more.length > 0) refuse("must name one file");

  const options = {
    FUNC_LOG_LEVEL: values["log-level"],
    FUNC_INCLUDE_RAW: values["include-raw"] && "true",
    FUNC_BODY_LIMIT: values.bodyLimit,
  };
  // The port is the platform's to choose.
  const env = [...Object.entries(options), ...assigned].filter(
    ([name, value]) => value !== undefined && !/^(FUNC_)?PORT$/.test(name ?? ""),
  );
  return { file, env: Object.fromEntries(env) };
}

function optionsIn(args: string[]): ReturnType<typeof parseArgs<{ options: typeof OPTIONS; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch {
    return refuse(`has an option that is not one of --${Object.keys(OPTIONS).join(", --")}, or that lacks its value`);
  }
}

// The script is not quoted, because it may assign a password.
function refuse(fault: string): never {
  const form = `[NAME=VALUE]... ${MIDDLEWARE_PACKAGE} FILE [OPTION]...`;
  throw new UsageError(`the start script in package.json ${fault}; func-ref can only start "${form}"`);
}
