/** The scenario API: all that a suite may import. */

export { expect } from "vitest";
export { parse as parseYaml } from "yaml";
export * as z from "zod";
export { FUNCTION_NAME_LABEL, kedaDeployer, type PlainDeployer, rawDeployer } from "../contract/deployers.ts";
export { Failure } from "../contract/failure.ts";
export { currentCondition, type FunctionObject, functions as functionResources } from "../contract/function-api.ts";
export { intentOf } from "../contract/function-schemas.ts";
export { guideRules } from "../contract/pipeline-rights.ts";
export { basicAuth, dockerConfig } from "../environments/services/docker-config.ts";
export type { Account, ApiRequest, Fault, GitRequest, RegistryRequest } from "../environments/services.ts";
export { pathOf } from "../kube/client.ts";
export * from "../kube/core.ts";
export * from "../kube/eventing.ts";
export * from "../kube/keda.ts";
export * from "../kube/knative.ts";
export type { Access } from "../kube/kubeconfig.ts";
export * from "../kube/network.ts";
export * from "../kube/objects.ts";
export * from "../kube/tekton.ts";
export { ApiError, hasStatus } from "../kube/transport.ts";
export { reservePort } from "../net/listen.ts";
export type { Feature } from "../subjects/features.ts";
export type { ApiFault, ApiProxy, ProxiedCall } from "./api/api-proxy/api-proxy.ts";
export { serverCertificate } from "./api/certificate.ts";
export type { Check } from "./api/check.ts";
export type { CliOptions } from "./api/cli.ts";
export type { CliResult } from "./api/cli-result.ts";
export type { Fixtures } from "./api/fixtures.ts";
export type { FunctionResource } from "./api/function-resource.ts";
export type { Deployed, Published } from "./api/functions.ts";
export type { GitRepository } from "./api/git.ts";
export { deployPlain, invokeInside, requestInside, rolledOut } from "./api/in-cluster.ts";
export type { OwnOperator } from "./api/operators.ts";
export { middlewareLayer, type RegistryProject } from "./api/registry.ts";
export {
  type Files,
  functionSource,
  nodeFunction,
  type Reply,
  type SourceOptions,
  writeFiles,
} from "./api/sources.ts";
export { startSshRelay } from "./api/ssh-relay.ts";
export type { Answer } from "./api/terminal.ts";
export type { Workload } from "./api/workloads.ts";
export type { CheckOptions } from "./engine/checks.ts";
export type { ScenarioOptions } from "./engine/definition.ts";
export { errorLine } from "./engine/error-line.ts";
export { suite } from "./engine/suite.ts";
export { castOf, type History, type Step as HistoryStep } from "./history/model.ts";
export { play } from "./history/play.ts";
export { type Changes, ordinaryValues, removalOf, type SettingName } from "./history/settings.ts";
