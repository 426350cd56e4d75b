PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-quick test-lowest lint docs bench round-trip schemas

demo: .venv/.core
	$(BIN)/ycbb sample demo
	$(BIN)/ycbb score demo/predictions.json --reference demo/reference.json --out demo/score.html
	$(BIN)/ycbb import-vatic demo/dumps --size 720x405 --captions demo/captions.json -o demo/imported.json
	$(BIN)/ycbb validate-worker demo/attempt.txt --gold demo/gold.txt --out demo/attempt.html
	$(BIN)/ycbb stats demo/imported.json --out demo/stats
	@echo "Open demo/stats/index.html, demo/score.html and demo/attempt.html."

test: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist worksteal

test-quick: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist worksteal -m "not slow"

# Each dependency at the lowest version that pyproject.toml allows. That PyTorch takes gigabytes.
test-lowest: .venv/lowest/.tested-versions
	.venv/lowest/bin/pytest -q -n 2 --dist worksteal -m "not newest"

docs: .venv/.docs
	$(BIN)/python tools/write_reference.py
	$(BIN)/python tools/write_results.py
	$(BIN)/zensical build --clean --strict
	@echo "Open site/index.html. For search, run $(BIN)/zensical serve."

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks

# Label Studio takes 1 GB, and it and Datumaro pin their own versions of our libraries.
round-trip: .venv/.dev .venv/label-studio/.done .venv/datumaro/.done
	$(BIN)/python -m tools.round_trip --label-studio .venv/label-studio --datumaro .venv/datumaro

schemas: .venv/.core
	$(BIN)/python tools/write_schemas.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

# An editable install compiles nothing, and compiling would be a tenth of a short command's time.
.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	$(BIN)/python -m compileall -q ycbb
	touch $@

# The tests import few of PyTorch's modules, so Python compiles each on first use and saves it.
unexport PYTHONDONTWRITEBYTECODE
.venv/.dev: pyproject.toml constraints-dev.txt | $(BIN)/python
	$(BIN)/pip install -q --no-compile -c constraints-dev.txt -e '.[baselines,video,dev]'
	$(BIN)/python -m compileall -q ycbb
	touch $@ .venv/.core

.venv/.docs: .venv/.core
	$(BIN)/pip install -q -e '.[docs]'
	touch $@

.venv/lowest/.tested-versions: pyproject.toml | $(BIN)/python
	$(PYTHON) -m venv --clear $(@D)
	$(BIN)/python tools/lowest_versions.py > $(@D)/lowest.txt
	$(@D)/bin/pip install -q --no-compile -c $(@D)/lowest.txt -e '.[baselines,video,test]'
	touch $@

.venv/label-studio/.done: TOOL := label-studio==1.23.2
.venv/datumaro/.done: TOOL := datumaro==1.13.12
.venv/%/.done:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install -q $(TOOL)
	touch $@
