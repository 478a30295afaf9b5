# The reference operator, func-ref and the build step. `make docker-build` bundles them first.
# The base needs node, npm, git, ssh and a user with id 1000.
ARG BASE_IMAGE=docker.io/library/node:20-bookworm

FROM ${BASE_IMAGE} AS operator
COPY dist/reference/ /opt/func-ref/
USER 1000
ENTRYPOINT ["node", "/opt/func-ref/func-ref-operator.js"]

FROM operator AS debugger
COPY dist/debug/ /opt/func-ref/
ENTRYPOINT ["node", "--inspect=127.0.0.1:9229", "/opt/func-ref/func-ref-operator.js"]
