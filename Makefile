PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
PIP := $(BIN)/python -m pip install --quiet
# The pins are those of Python 3.11. Set PINS= to take the newest versions instead.
PINS ?= -c constraints.txt
KERNELS := $(wildcard kernels/*/*pp)
# Else every process would compile the editable sources again, and start-up could not be measured.
unexport PYTHONDONTWRITEBYTECODE
export PATH := $(BIN):$(PATH)
export JAEDA_RECTOOLS_PYTHON ?= $(abspath .venv-rectools)/bin/python

.PHONY: demo test lint integration bench coverage-study docs records clean

demo: $(VENV)/.has-demo
	$(BIN)/python examples/make_classification.py
	@mkdir -p build
	$(BIN)/jaeda classification examples/classification/predictions.csv --truth label \
		--score logistic --score forest -m accuracy -m f1 -m roc_auc -m log_loss --html build/demo.html
	@echo; echo "The report is in build/demo.html."

test: $(VENV)/.has-test
	$(BIN)/python -m pytest -q -n 2 --ignore=tests/integration

integration: $(VENV)/.has-test $(VENV)/.has-integration .venv-rectools/.ready
	$(BIN)/python -m pytest -q tests/integration

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(KERNELS) $(wildcard tests/fuzz/*pp)

bench: $(VENV)/.has-test $(VENV)/.has-bench .venv-rectools/.ready
	$(BIN)/python -m benchmarks.run $(ONLY)
	$(if $(ONLY),,$(BIN)/python -m benchmarks.streaming)

coverage-study: $(VENV)/.built
	$(BIN)/python -m benchmarks.coverage

docs: $(VENV)/.has-docs
	$(BIN)/mkdocs build --strict

records: $(VENV)/.has-test
	$(BIN)/python -m tests.records

clean:
	rm -rf $(VENV) .venv-rectools build site src/jaeda/_kernels/*.so

$(VENV)/.created:
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	touch $@

$(VENV)/.built: $(VENV)/.created pyproject.toml constraints.txt CMakeLists.txt $(KERNELS)
	$(PIP) $(PINS) scikit-build-core nanobind
	$(PIP) $(PINS) --no-build-isolation --config-settings=build-dir=build/{wheel_tag} --editable .
	touch $@

.PRECIOUS: $(VENV)/.has-%
$(VENV)/.has-%: $(VENV)/.built
	$(PIP) $(PINS) --group $*
	touch $@

# RecTools needs NumPy 1, so it lives apart.
.venv-rectools/.ready: benchmarks/rectools-requirements.txt
	$(PYTHON) -m venv .venv-rectools
	.venv-rectools/bin/python -m pip install --quiet -r $<
	touch $@
