import { editFuncYaml, SPEC_VERSION } from "../func-yaml/index.ts";
import { MIDDLEWARE_PACKAGE } from "../image/middleware.ts";

export interface NewFunction {
  name: string;
  runtime: string;
  template: "http" | "cloudevents";
  middleware: string;
}

const SOURCES = {
  node: {
    http: `/** Called for each request. What it returns is the answer: text, an object, or { statusCode, headers, body }. */
async function handle(context, body) {
  context.log.info({ query: context.query, body }, "request");
  return "OK";
}

module.exports = { handle };
`,
    cloudevents: `/** Called for each CloudEvent. An event that it returns is sent as the answer. */
async function handle(context, event) {
  context.log.info({ type: event?.type, id: event?.id }, "event");
  return context.cloudEventResponse({ message: "OK" }).source("function").type("function.response").response();
}

module.exports = { handle };
`,
  },
  typescript: {
    http: `import type { Context } from "${MIDDLEWARE_PACKAGE}";

/** Called for each request. What it returns is the answer: text, an object, or { statusCode, headers, body }. */
export async function handle(context: Context): Promise<string> {
  context.log.info(\`\${context.method} request\`);
  return "OK";
}
`,
    cloudevents: `import type { Context } from "${MIDDLEWARE_PACKAGE}";

/** Called for each CloudEvent. An event that it returns is sent as the answer. */
export async function handle(context: Context): Promise<unknown> {
  context.log.info(\`event of type \${context.cloudevent?.type}\`);
  return context.cloudEventResponse({ message: "OK" }).source("function").type("function.response").response();
}
`,
  },
};

const TSCONFIG = {
  compilerOptions: {
    target: "ES2022",
    module: "NodeNext",
    rootDir: "src",
    outDir: "build",
    strict: true,
    skipLibCheck: true,
    types: ["node"],
  },
  include: ["src"],
};

/** The files of a new function, by path. */
export function templateFiles({ name, runtime, template, middleware }: NewFunction): Record<string, string> {
  const compiled = runtime === "typescript";
  const main = compiled ? "build/index.js" : "index.js";
  const json = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
  return {
    "package.json": json({
      name,
      version: "0.1.0",
      private: true,
      main,
      scripts: { build: compiled ? "tsc" : undefined, start: `FUNC_LOG_LEVEL=info ${MIDDLEWARE_PACKAGE} ./${main}` },
      dependencies: { [MIDDLEWARE_PACKAGE]: `^${middleware}` },
      devDependencies: compiled ? { "@types/node": "^20.19.0", typescript: "^6.0.3" } : undefined,
    }),
    ...(compiled
      ? { "src/index.ts": SOURCES.typescript[template], "tsconfig.json": json(TSCONFIG) }
      : { "index.js": SOURCES.node[template] }),
    ".gitignore": `/.func\nnode_modules\n${compiled ? "/build\n" : ""}`,
    ".funcignore": "# Files to leave out of the image, written as in .gitignore.\n",
    "func.yaml": newFuncYaml({ name, runtime, invoke: template === "cloudevents" ? "cloudevent" : undefined }),
  };
}

export function newFuncYaml({
  name,
  runtime,
  invoke,
}: {
  name: string;
  runtime: string;
  invoke?: string | undefined;
}): string {
  const head = `specVersion: ${SPEC_VERSION}\nname:\nruntime: ${runtime}\ncreated: ${new Date().toISOString()}\n`;
  return editFuncYaml(head, { name, invoke });
}
