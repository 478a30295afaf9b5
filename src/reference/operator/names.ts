/** Upstream's names, so that either operator can take the other's place. */
export const SYSTEM_NAMESPACE = "func-operator-system";
export const MANAGER = "func-operator-controller-manager";
export const CONFIG_MAP = "func-operator-controller-config";
export const LEASE = "668e89e1.functions.dev";
export const FINALIZER = "function.functions.dev/finalizer";
export const DEPLOY_ROLE = "func-operator-deploy-function";
export const DEPLOY_BINDING = "deploy-function-default";
/** On every object that `func` makes for a function. */
export const NAME_LABEL = "function.knative.dev/name";

/** After a Function's name: the pull Secret that is derived for it. */
export const DERIVED_SUFFIX = "-func-pull";

export const OPERATOR = "func-ref-operator";
export const MANAGED_BY = "app.kubernetes.io/managed-by";
