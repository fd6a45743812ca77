PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
DEMO := runs/demo
FAMILIES := random random random-teams
# Where etcd, kubectl and Kubernetes' servers are. This one is filled from conda-forge.
KUBE_BIN ?= .venv/control-plane/bin
# A network with only loopback, where the machine allows one.
ISOLATED = $(shell unshare -rn true 2>/dev/null && echo unshare -rn)

.PHONY: install test live-test lint demo soak wheel-check pretrained

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[train,live,dask,dev]'
	touch $@

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# On a real control plane. With KARPENTER=FOLDER, against Karpenter's kwok build in that folder.
live-test: install | $(KUBE_BIN)
	KUBE_BIN=$(KUBE_BIN) $(ISOLATED) $(BIN)/pytest -m slow --numprocesses 2 --dist loadfile tests/live

.venv/control-plane/bin: | $(INSTALLED)
	micromamba create --yes --quiet --prefix $(abspath $(@D)) --channel conda-forge \
		etcd kubernetes-server=1.34 kubernetes-client=1.34

# Each demo replaces the last one.
demo: install
	rm -rf $(DEMO)
	$(BIN)/zonewise train web-shop --from scratch --steps 300000 --out $(DEMO)/run
	$(BIN)/zonewise export $(DEMO)/run --out $(DEMO)/policy.onnx
	$(BIN)/zonewise evaluate web-shop --policy $(DEMO)/policy.onnx --episodes 30 --out $(DEMO)
	@echo "Open $(DEMO)/report.html in a browser."

# Ten million steps, and twenty killed training runs. SOAK_STEPS and KILLS change those numbers.
soak: install
	$(BIN)/pytest -m slow --capture no tests/slow/test_soak.py tests/slow/test_kills.py

# Installs a wheel, and the last commit by its git URL, into new environments and uses them.
wheel-check: install
	$(BIN)/pytest -m slow tests/slow/test_install.py

# Trains the shipped policy from the heuristic: by PPO, and then by the search.
pretrained: install
	$(BIN)/zonewise train $(FAMILIES) --settings configs/pretraining.yaml --steps 11000000 --out runs/ppo
	$(BIN)/zonewise export runs/ppo --out runs/ppo.onnx --force
	$(BIN)/zonewise train $(FAMILIES) --settings configs/pretraining-search.yaml --steps 16000000 \
		--from runs/ppo.onnx --out runs/pretrained
	$(BIN)/zonewise export runs/pretrained --out configs/pretrained.onnx --force
