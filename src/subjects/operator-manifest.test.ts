import { expect, test } from "vitest";
import { FUNCTION_CRD } from "../contract/function-api.ts";
import { containerSettings } from "./operator-container.ts";
import { containerOf, parseOperatorManifest } from "./operator-manifest.ts";

const object = (kind, name, fields = {}) => ({ apiVersion: "v1", kind, metadata: { name }, ...fields });
const crd = object("CustomResourceDefinition", FUNCTION_CRD, { spec: { versions: [] } });
const deployment = (name, spec, annotations = {}) =>
  object("Deployment", name, { spec: { template: { metadata: { annotations }, spec } } });
const parse = (...objects) =>
  parseOperatorManifest([crd, ...objects].map((one) => JSON.stringify(one)).join("\n---\n"), "install.yaml");

test.each([
  [["proxy", "manager", "op"], "op", "op"],
  [["logs", "manager"], undefined, "manager"],
  [["logs", "manager"], "absent", "manager"],
  [["kube-rbac-proxy", "op"], undefined, "op"],
  [["op", "logs"], undefined, "op"],
])("of the containers %j with the default %s, the operator is %s", (names, named, wanted) => {
  const containers = names.map((name) => ({ name }));
  const manifest = parse(deployment("op", { containers }, { "kubectl.kubernetes.io/default-container": named }));
  expect(containerOf(manifest).name).toBe(wanted);
});

test("the operator is the Deployment that may write a Function's status, in the namespace that its binding names", () => {
  const containers = [{ name: "manager" }];
  const manifest = parse(
    deployment("adapter-controller-manager", { containers }),
    deployment("op", { containers, serviceAccountName: "op" }),
    object("ClusterRole", "op", { rules: [{ resources: ["functions/status"] }] }),
    object("ClusterRoleBinding", "op", {
      roleRef: { kind: "ClusterRole", name: "op" },
      subjects: [{ kind: "ServiceAccount", name: "op", namespace: "ops" }],
    }),
  );
  expect(manifest.deployment.metadata).toEqual({ name: "op", namespace: "ops" });
});

function settings(container, given = []) {
  const config = object("ConfigMap", "settings", { data: { LEVEL: "debug" } });
  return containerSettings(
    parse(deployment("op", { containers: [{ name: "manager", ...container }] }), config),
    "here",
    given,
  );
}

test("a binary gets its container's flags, but for those that are given or only fit a pod", () => {
  const args = [
    ...["--leader-elect", "--leader-election-id", "op", "-metrics-bind-address", ":8080", "--pprof-bind-address=:1"],
    ...["--disable-func-cli-update=true", "--func-cli-path=/func", "--webhook-cert-path", "/certs/tls"],
    ...["--create-config", "--zap-log-level", "$(LEVEL)", "--id=$(POD_NAME)", "--cache=/certs-cache", "--qps", "-1"],
  ];
  const container = {
    command: ["/manager", "--first"],
    args,
    envFrom: [{ configMapRef: { name: "settings" } }],
    volumeMounts: [{ mountPath: "/certs" }],
  };
  expect(settings(container, ["--func-cli-path=/tmp/cli"]).args.join(" ")).toBe(
    "--first --create-config --zap-log-level debug --cache=/certs-cache --qps -1",
  );
});

test.each([
  [
    ["node", "--inspect=9229", "main.js", "--a"],
    ["--a", "--b"],
  ],
  [
    ["tini", "--", "/manager", "--a", "1"],
    ["--a", "1", "--b"],
  ],
  [["sh", "-c", "exec /manager --a"], []],
  [undefined, ["--b"]],
])("of the command %j, the operator's own arguments are %j", (command, wanted) => {
  expect(settings({ command, args: ["--b"] }).args).toEqual(wanted);
});

test("a binary gets the variables that need no pod", () => {
  const env = [
    { name: "OWN", valueFrom: { fieldRef: { fieldPath: "metadata.namespace" } } },
    { name: "URL", value: "http://a.$(OWN)" },
    { name: "LOG", valueFrom: { configMapKeyRef: { name: "settings", key: "LEVEL" } } },
    { name: "WATCH_NAMESPACE", value: "ops" },
    { name: "POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
    { name: "TOKEN", valueFrom: { secretKeyRef: { name: "settings", key: "LEVEL" } } },
    { name: "XDG_CACHE_HOME", value: "/cache" },
  ];
  const found = settings({ env, volumeMounts: [{ mountPath: "/cache/" }] });
  expect(found.env).toEqual({ OWN: "here", URL: "http://a.here", LOG: "debug" });
});

test("an empty field is no field, and one of the wrong type is named", () => {
  expect(settings({ args: null, env: null, volumeMounts: null })).toEqual({ args: [], env: {} });
  expect(() => settings({ args: ["--port", 80] })).toThrow("install.yaml, Deployment op, containers.0.args.1");
});
