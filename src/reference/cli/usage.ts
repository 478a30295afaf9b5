import type { Context } from "./context.ts";
import type { FlagSpec, Flags } from "./flags.ts";

export interface Command {
  summary: string;
  aliases?: string[];
  /** The operands that it may be given. */
  operands?: string[];
  flags: Record<string, FlagSpec>;
  load(): Promise<{ run(flags: Flags, context: Context): Promise<void> }>;
}

const everywhere = { verbose: { short: "v", help: "Say more" } };
const path = { short: "p", value: "DIR", help: "The function's directory (default: the current one)" };
const namespace = { short: "n", value: "NAME", help: "The namespace" };
const confirm = { short: "c", unsupported: "func-ref never prompts" };
const output = (formats: string): FlagSpec => ({ short: "o", value: "FORMAT", help: formats });

const building = {
  path,
  confirm,
  registry: { short: "r", value: "PREFIX", help: "The image is PREFIX/NAME:latest" },
  image: { short: "i", value: "REF", help: "The whole image name, instead of --registry" },
  push: { short: "u", help: "Push the image (default: false for build, true for deploy)" },
  builder: { short: "b", value: "NAME", help: "pack, s2i or host. All mean the one built-in builder" },
  "base-image": { value: "REF", help: "The image with Node that functions are built on" },
  platform: { value: "OS/ARCH", help: "Chooses from a base image for several platforms" },
  "build-timestamp": { help: "Record the time in the image, which then differs with each build" },
  "registry-authfile": { value: "FILE", help: "A docker config with the registry's credentials" },
  "registry-insecure": { help: "Do not verify this registry's certificate, and allow plain HTTP" },
  "insecure-registry": { aliasOf: "registry-insecure" },
  username: { value: "NAME", help: "The registry's user name" },
  password: { value: "TEXT", help: "Its password. Prefer FUNC_PASSWORD" },
  token: { value: "TEXT", help: "A bearer token for the registry. Prefer FUNC_TOKEN" },
  "builder-image": { value: "REF", unsupported: "there is no pack or s2i builder image; see --base-image" },
};

const listingTemplates = {
  repository: { short: "r", value: "URL[#REF]", help: "Look in this repository only" },
  json: { help: "Print JSON" },
  ...everywhere,
};

export const commands: Record<string, Command> = {
  create: {
    summary: "Create a function in a new or empty directory",
    aliases: ["init"],
    operands: ["DIR"],
    flags: {
      language: { short: "l", value: "NAME", help: "node or typescript" },
      template: { short: "t", value: "NAME", help: "http (default), cloudevents, or REPOSITORY/TEMPLATE" },
      repository: { short: "r", value: "URL[#REF]", help: "Take the template from LANGUAGE/TEMPLATE there" },
      path,
      confirm,
      ...everywhere,
    },
    load: () => import("./commands/create.ts"),
  },
  build: {
    summary: "Build a function, without a container engine",
    flags: { ...building, ...everywhere },
    load: () => import("./commands/build.ts"),
  },
  deploy: {
    summary: "Build a function, here or on the cluster, and deploy it",
    flags: {
      ...building,
      build: { help: "auto (default), true or false, after an equals sign" },
      namespace,
      env: { short: "e", value: "NAME=VALUE", help: "Set a variable. NAME- removes it. May be repeated" },
      domain: { value: "NAME", help: "The value of the func.domain label" },
      deployer: { value: "NAME", help: "knative (default), raw or keda" },
      "service-account": { value: "NAME", help: "The ServiceAccount that the function runs as" },
      "image-pull-secret": { value: "NAME", help: "The Secret that the cluster pulls the image with" },
      "keep-build": {
        help: "On SIGTERM, leave the remote build running, with its login, for the next deploy to adopt",
      },
      "image-only": { help: "Change the deployed function's image, and keep all its settings as they are there" },
      "management-disabled": { help: "Do not create or update a Function for the operator" },
      remote: { short: "R", help: "Build on the cluster, with Tekton" },
      "git-url": { short: "g", value: "URL[#REF]", help: "Build from this repository instead of uploading" },
      "git-branch": { short: "t", value: "REF", help: "A branch, tag, full ref or full commit" },
      "git-dir": { short: "d", value: "DIR", help: "The function's directory in the repository" },
      "git-secret": { value: "NAME", help: "The Secret with the repository's credentials" },
      "git-host-key": { value: "LINE", help: "The SSH server's line of known_hosts, unless that Secret has the file" },
      "build-timeout": { value: "DURATION", help: "How long a remote build may take (default: 30m)" },
      source: { short: "s", value: "URL", aliasOf: "git-url", help: "The same as --git-url" },
      revision: { value: "REF", aliasOf: "git-branch", help: "The same as --git-branch" },
      "source-dir": { value: "DIR", aliasOf: "git-dir", help: "The same as --git-dir" },
      "pvc-size": { value: "SIZE", help: "Build on a volume claim of this size, and not on the node's disk" },
      "remote-storage-class": { value: "NAME", help: "Build on a volume claim of this storage class" },
      expose: { value: "HOW", unsupported: "Knative exposes every function" },
      ...everywhere,
    },
    load: () => import("./commands/deploy.ts"),
  },
  run: {
    summary: "Build a function and run it on this machine, until SIGINT or SIGTERM",
    flags: {
      path,
      confirm,
      builder: building.builder,
      env: { short: "e", value: "NAME=VALUE", help: "Set a variable for this run. NAME- removes it. May be repeated" },
      address: { value: "HOST:PORT", help: "Where it listens (default: 127.0.0.1:8080, or else a free port)" },
      json: { help: "Print the address as JSON" },
      image: { short: "i", value: "REF", unsupported: "func-ref runs the source, and no container" },
      ...everywhere,
    },
    load: () => import("./commands/run.ts"),
  },
  describe: {
    summary: "Show a deployed function",
    aliases: ["info", "desc"],
    operands: ["NAME"],
    flags: { path, namespace, output: output("human (default), plain, json, yaml or url"), ...everywhere },
    load: () => import("./commands/describe.ts"),
  },
  list: {
    summary: "List deployed functions",
    aliases: ["ls"],
    flags: {
      namespace,
      "all-namespaces": { short: "A", help: "Look in every namespace" },
      output: output("human (default), plain, json, yaml or url"),
      ...everywhere,
    },
    load: () => import("./commands/list.ts"),
  },
  invoke: {
    summary: "Send a request or an event to a function",
    flags: {
      path,
      confirm,
      target: { short: "t", value: "TARGET", help: "local, remote or a URL (default: local while it runs here)" },
      format: { short: "f", value: "FORMAT", help: "http or cloudevent (default: as func.yaml says)" },
      data: { value: "TEXT", help: "The body" },
      file: { value: "FILE", help: "A file that holds the body" },
      "content-type": { value: "TYPE", help: "The body's type (default: application/json)" },
      "request-type": { value: "METHOD", help: "POST (default) or GET" },
      id: { value: "ID", help: "The event's id" },
      source: { value: "URI", help: "The event's source" },
      type: { value: "TYPE", help: "The event's type" },
      extension: { short: "e", value: "NAME=VALUE", help: "An extension of the event. May be repeated" },
      insecure: { short: "i", help: "Do not verify the function's certificate" },
      ...everywhere,
    },
    load: () => import("./commands/invoke.ts"),
  },
  delete: {
    summary: "Remove a deployed function",
    aliases: ["rm"],
    operands: ["NAME"],
    flags: {
      path,
      namespace,
      confirm,
      all: { short: "a", value: "BOOL", help: "Also its builds, Secrets and Function (default: true)" },
      ...everywhere,
    },
    load: () => import("./commands/delete.ts"),
  },
  logs: {
    summary: "Follow the log of a function that runs as a Knative Service",
    flags: {
      path,
      name: { value: "NAME", help: "The function, instead of --path" },
      namespace,
      since: { value: "DURATION", help: "How far back to begin (default: FUNC_LOGS_SINCE, or 1m)" },
      ...everywhere,
    },
    load: () => import("./commands/logs.ts"),
  },
  config: {
    summary: "List, add or remove the envs, labels or volumes in func.yaml",
    operands: ["KIND", "ACTION"],
    flags: {
      path,
      name: { value: "NAME", help: "The variable or label" },
      value: { value: "TEXT", help: "Its value" },
      type: { short: "t", value: "TYPE", help: "The volume's: configmap, secret, pvc or emptydir" },
      source: { short: "s", value: "NAME", help: "The ConfigMap, Secret or claim" },
      "mount-path": { short: "m", value: "DIR", help: "Where the volume is mounted" },
      "read-only": { short: "r", help: "For a claim" },
      size: { value: "SIZE", help: "The limit of an emptydir" },
      medium: { value: "Memory", help: "Keeps an emptydir in memory" },
      output: output("human (default), json or yaml"),
      ...everywhere,
    },
    load: () => import("./commands/config.ts"),
  },
  subscribe: {
    summary: "Subscribe a function to a Broker's events, from its next deploy on",
    flags: {
      path,
      filter: { short: "f", value: "NAME=VALUE", help: "An attribute that the events must have. May be repeated" },
      source: { short: "s", value: "NAME", help: "The Broker (default: default)" },
      ...everywhere,
    },
    load: () => import("./commands/subscribe.ts"),
  },
  repository: {
    summary: "Manage installed templates: list, add NAME URL[#REF], rename OLD NEW or remove NAME",
    aliases: ["repo"],
    operands: ["ACTION", "NAME", "VALUE"],
    flags: { confirm, ...everywhere },
    load: () => import("./commands/repository.ts"),
  },
  templates: {
    summary: "List the templates that create takes",
    operands: ["LANGUAGE"],
    flags: listingTemplates,
    load: () => import("./commands/templates.ts"),
  },
  languages: {
    summary: "List the languages that create takes",
    flags: listingTemplates,
    load: () => import("./commands/languages.ts"),
  },
  version: {
    summary: "Show the version, and with -v the middleware that it builds with",
    flags: { output: output("human (default), json or yaml"), ...everywhere },
    load: () => import("./commands/version.ts"),
  },
};

/** Upstream's other commands. */
export const unsupportedCommands = ["environment", "completion", "mcp"];
