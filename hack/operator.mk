# These targets act on the cluster of kubectl's current context.
IMG ?= func-ref-operator:dev
DEBUG_IMG ?= $(IMG)-debug
KUBECTL ?= kubectl
CONTAINER_TOOL ?= docker
# For `func-ref-operator manifests`, such as --watch-namespaces a,b. Give undeploy the same as deploy.
MANIFEST_ARGS ?=
# For the image build, such as --build-arg BASE_IMAGE=mirror.example/node:20-bookworm.
BUILD_ARGS ?=
OPERATOR := node bin/func-ref-operator.js

.PHONY: install uninstall deploy undeploy build-installer docker-build docker-push
.PHONY: docker-build-debugger docker-push-debugger deploy-debugger

install: build ## Install the Function CRD
	$(OPERATOR) crd >dist/crd.yaml
	$(KUBECTL) apply -f dist/crd.yaml

uninstall: build ## Remove the Function CRD, and with it every Function
	$(OPERATOR) crd >dist/crd.yaml
	$(KUBECTL) delete --ignore-not-found -f dist/crd.yaml

build-installer: build ## Write dist/install.yaml for the image IMG
	$(OPERATOR) manifests --image '$(IMG)' $(MANIFEST_ARGS) >dist/install.yaml.new
	@mv dist/install.yaml.new dist/install.yaml

deploy: build-installer ## Install the reference operator from the image IMG
	$(KUBECTL) apply -f dist/install.yaml

undeploy: build ## Remove the reference operator; the CRD, Functions and workloads stay
	$(OPERATOR) manifests --image '$(IMG)' $(MANIFEST_ARGS) >dist/undeploy.yaml
	$(KUBECTL) delete --ignore-not-found -f dist/undeploy.yaml --selector 'app.kubernetes.io/component=operator'

docker-build: build ## Build the reference operator's image as IMG
	$(CONTAINER_TOOL) build --target operator --tag '$(IMG)' $(BUILD_ARGS) .

docker-push: ## Push IMG
	$(CONTAINER_TOOL) push '$(IMG)'

docker-build-debugger: build ## Build an image with source maps as DEBUG_IMG
	@$(BIN)/tsx hack/build-debug.ts
	$(CONTAINER_TOOL) build --target debugger --tag '$(DEBUG_IMG)' $(BUILD_ARGS) .

docker-push-debugger: ## Push DEBUG_IMG
	$(CONTAINER_TOOL) push '$(DEBUG_IMG)'

deploy-debugger: ## Install DEBUG_IMG under Node's inspector, for a port-forward to 9229
	@$(MAKE) --no-print-directory deploy IMG='$(DEBUG_IMG)' MANIFEST_ARGS='--debug $(MANIFEST_ARGS)'
	@echo "Attach with: $(KUBECTL) -n func-operator-system port-forward deploy/func-operator-controller-manager 9229"
