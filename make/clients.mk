.PHONY: test-clients

# The real Claude Code, Codex and Gemini CLI, from npm, in a scratch home, with a stand-in model on loopback.
test-clients: $(DEVELOPING)
	$(BIN)/pytest tests/real_clients/check_clients.py $(ARGS)
