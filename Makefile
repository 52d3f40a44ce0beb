PYTHON ?= python3
BIN := .venv/bin
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest --maxprocesses 8 --dist worksteal

.PHONY: demo test quick interop lint compiled image

demo: .venv/.demo
	$(BIN)/vanewatch demo $(ARGS)

# Two workers a core, since many of these tests wait for a server.
test: compiled
	$(PYTEST) -n $$((2 * $$(getconf _NPROCESSORS_ONLN))) -m "not interop" $(ARGS)

quick: compiled
	$(PYTEST) -n auto -m "not slow and not interop" $(ARGS)

# The tests that need RabbitMQ, Firefox or the Prometheus stack.
interop: compiled
	$(PYTEST) -n auto -m interop $(ARGS)

# Fills Python's and numba's caches once, or each process of the tests would compile for itself.
compiled: .venv/.test
	$(BIN)/python -m compileall -q monitor
	$(BIN)/python -c "from monitor.engine.site import warm_up; warm_up()"

# As root, with buildah, debootstrap, Mosquitto and docker-compose.
image: .venv/.test
	$(BIN)/python -m tests.stack.image $(ARGS)

lint: .venv/.test .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

# One stamp for each extra, so that a target installs only what it needs.
.venv/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
