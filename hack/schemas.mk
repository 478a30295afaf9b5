.PHONY: schemas

schemas: node_modules/.package-lock.json ## Rewrite the JSON Schemas in schemas/ from the code
	$(BIN)/tsx hack/schemas.ts
	$(BIN)/biome format --write schemas
