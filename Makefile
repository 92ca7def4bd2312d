PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: install demo test lint test-classic test-slim pins

install: $(READY)

# --no-deps, because AllenNLP's metadata caps torch at a release that this Python cannot install.
$(READY): requirements.txt setup.py
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "make needs Python 3.11+: set PYTHON")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps -r requirements.txt
	$(BIN)/pip install --quiet --no-deps -e .
	touch $@

demo: $(READY)
	@$(BIN)/qa train training_configs/bidaf.jsonnet -s runs/demo --force
	@$(BIN)/qa predict runs/demo/model.tar.gz fixtures/questions.jsonl --predictor qa_lines > runs/demo/answers.txt
	@echo; cut -d '"' -f 4 fixtures/questions.jsonl | paste - runs/demo/answers.txt

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy qa_plugin
	$(BIN)/lint-imports

# Python 3.10 with AllenNLP's own pins, as a plain `pip install '.[serve]'` gives it.
CLASSIC_PYTHON ?= python3.10
.venv-classic/ready: setup.py dependencies.py
	$(CLASSIC_PYTHON) -m venv .venv-classic
	.venv-classic/bin/pip install --quiet -e '.[serve]'
	touch $@

test-classic: .venv-classic/ready
	.venv-classic/bin/pytest -m classic

# The slim install alone, in an environment of its own.
test-slim:
	$(PYTHON) -m venv --clear build/slim
	build/slim/bin/pip install --quiet ./slim
	build/slim/bin/python -I tests/slim_install.py

# Needs uv. AllenNLP itself is declared for Python 3.10 only, so its pins come from there.
COMPILE := uv pip compile --quiet --no-header --no-annotate setup.py
pins:
	$(COMPILE) --extra dev --universal --python-version 3.11 > requirements.new
	$(COMPILE) --no-deps --python-version 3.10 | grep ^allennlp >> requirements.new
	mv requirements.new requirements.txt
