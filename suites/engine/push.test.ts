// An image on the engine is pushed by other code than the host builder's, so each source of a login is tried again.
import { suite } from "func-conformance";
import { type Builder, DOCKER, pushesWith, STORE } from "../push/logins.ts";
import { defaults, onEngine } from "./builds.ts";

const withPack: Builder = {
  source: ({ functions }) => functions.source(),
  line: (fixtures, args, cwd, env) => onEngine(fixtures, args, { cwd, env }),
};

suite("engine", defaults)(
  "engine-push-logins",
  {
    title: "The engine pushes with a login from the docker config, a helper, an auth file, variables or flags",
    level: "must",
    upstreamTests: ["e2e.TestCore_CredentialsDockerPusher"],
    harm: "outage",
    basis: "documented",
    source: "knative/func v1.22.2, docs/reference/func_build.md; e2e/e2e_credentials_test.go",
  },
  pushesWith(
    {
      "the docker config": { wanted: "saved", files: { [DOCKER]: "saved" } },
      credsStore: { wanted: "helper", helper: { account: "helper", config: () => STORE } },
      "--registry-authfile": {
        wanted: "file",
        files: { "auth.json": "file", [DOCKER]: "saved" },
        args: ["--registry-authfile", "~/auth.json"],
      },
      variables: { wanted: "variables", userVariables: "variables", files: { [DOCKER]: "saved" } },
      flags: { wanted: "flags", userFlags: "flags", userVariables: "variables", args: ["--verbose"] },
    },
    withPack,
  ),
);
