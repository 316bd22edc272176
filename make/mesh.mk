.PHONY: mesh test-mesh drill

mesh: $(INSTALLED)
	$(BIN)/python -m tools.mesh $(ARGS)

# The tests that use the shared instance, against separate services and a broker.
test-mesh: $(DEVELOPING)
	CAIRN_TEST_MESH=1 $(BIN)/pytest $(ARGS)

drill: $(DEVELOPING)
	CAIRN_TEST_DRILL=long CAIRN_TEST_SEED=$(or $(SEED),random) $(BIN)/pytest -s tests/system/test_drill.py $(ARGS)
