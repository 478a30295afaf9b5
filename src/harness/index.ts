/** The scenario API: all that a suite may import. */

export { expect } from "vitest";
export { FUNCTION_NAME_LABEL, kedaDeployer, type PlainDeployer, rawDeployer } from "../contract/deployers.ts";
export { currentCondition, type FunctionObject, functions as functionResources } from "../contract/function-api.ts";
export { intentOf } from "../contract/function-schemas.ts";
export type { Account, ApiRequest, Fault, GitRequest, RegistryRequest } from "../environments/services.ts";
export { pathOf } from "../kube/client.ts";
export * from "../kube/core.ts";
export * from "../kube/keda.ts";
export * from "../kube/knative.ts";
export type { Access } from "../kube/kubeconfig.ts";
export * from "../kube/network.ts";
export * from "../kube/objects.ts";
export * from "../kube/tekton.ts";
export { ApiError, hasStatus } from "../kube/transport.ts";
export { type ApiFault, type ApiProxy, type ProxiedCall, startApiProxy } from "./api-proxy/api-proxy.ts";
export { Failure } from "./failure.ts";
export { serverCertificate } from "./scenario/certificate.ts";
export type { CliOptions, CliResult } from "./scenario/cli.ts";
export type { ScenarioOptions } from "./scenario/definition.ts";
export { dockerConfig } from "./scenario/docker-config.ts";
export { errorLine } from "./scenario/error-line.ts";
export type { Fixtures } from "./scenario/fixtures.ts";
export type { FunctionResource } from "./scenario/function-resource.ts";
export type { Deployed, Published } from "./scenario/functions.ts";
export type { GitRepository } from "./scenario/git.ts";
export type { OwnOperator } from "./scenario/operators.ts";
export type { RegistryProject } from "./scenario/registry.ts";
export {
  type Files,
  functionSource,
  nodeFunction,
  type Reply,
  type SourceOptions,
  writeFiles,
} from "./scenario/sources.ts";
export { suite } from "./scenario/suite.ts";
export type { Workload } from "./scenario/workloads.ts";
export type { Feature } from "./subjects/features.ts";
