PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/installed
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: demo test test-cluster lint layout

demo: $(INSTALLED)
	$(BIN)/skyglean demo

test: $(INSTALLED)
	$(PYTEST)

# Whatever touches the database or the broker, again on PostgreSQL and Redis.
test-cluster: $(INSTALLED)
	TEST_ON_CLUSTER=1 $(PYTEST) tests/web tests/journeys/test_faults.py tests/journeys/test_team.py \
		-k '(web and not manual) or killed or three_people'

lint: $(INSTALLED) layout
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cd .layout && SKYGLEAN_HOME=home PYTHONPATH=. $(BIN)/mypy --config-file ../pyproject.toml -p skyglean
	cd .layout && $(BIN)/lint-imports ../pyproject.toml

# mypy and import-linter cannot follow setuptools' package-dir, so give them the installed shape.
layout:
	mkdir -p .layout/skyglean
	find .layout/skyglean -type l -delete
	ln -s $(addprefix ../../,$(wildcard skyglean/*.py) skyglean/commands workers webapp ml sky) .layout/skyglean

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@
