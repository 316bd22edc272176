.PHONY: version image image-test cluster-test kind-test compose restore-drill

VERSION := $(shell sed -n 's/^version = "\(.*\)"$$/\1/p' pyproject.toml)
ENGINE ?= docker
IMAGE ?= cairn

# Copies pyproject.toml's version into the chart.
version:
	sed -i.old -E 's/^(version|appVersion): .*/\1: $(VERSION)/' helm/cairn/Chart.yaml
	rm helm/cairn/Chart.yaml.old

image:
	$(ENGINE) build --file Containerfile --build-arg VERSION=$(VERSION) --tag $(IMAGE):$(VERSION) $(ARGS) .

image-test: $(DEVELOPING)
	$(BIN)/pytest -s tests/drills/image.py $(ARGS)

CONFINED := $(BIN)/python -m tests.drills.node.confined
cluster-test: $(DEVELOPING)
	$(CONFINED) online $(BIN)/python -m tests.drills.node.supplies
	$(CONFINED) offline $(BIN)/pytest -s -v tests/drills/cluster.py $(ARGS)

kind-test: $(DEVELOPING)
	CAIRN_TEST_CLUSTER=kind $(BIN)/pytest -s -v tests/drills/cluster.py $(ARGS)

restore-drill: $(DEVELOPING)
	$(BIN)/pytest -s -q tests/drills/restore.py $(ARGS)

compose: .env image
	$(ENGINE) tag $(IMAGE):$(VERSION) cairn:compose
	# First, so that a failed migration leaves the running containers alone.
	$(ENGINE) compose run --rm migration
	$(ENGINE) compose up --detach

.env:
	umask 077; for login in POSTGRES MIGRATION IDENTITY MEMORY SEARCH EMBEDDER MIRROR COMPARER NOTIFIER; do \
	  echo "$${login}_PASSWORD=$$($(PYTHON) -c 'import secrets; print(secrets.token_hex(24))')"; \
	done > $@; echo COMPOSE_PROFILES=comparer,notifier >> $@
