# Every target sets up .venv when it needs to.
PYTHON ?= python3
BIN := .venv/bin
NOTEBOOKS ?= $(wildcard book/*.ipynb)
# Two test processes get on best with one BLAS thread each.
SIDE_BY_SIDE := OMP_NUM_THREADS=1

.PHONY: book site pdf serve test test-quick test-twice lab refresh lint compare test-site bench clean

book: .venv/book.stamp
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going
	@echo "Open file://$(CURDIR)/_build/html/index.html in a browser, or run: make serve"

site: .venv/book.stamp
	PYTHONPATH=book/_ext $(BIN)/python -m lite.build
	$(MAKE) book
	@echo "To try JupyterLite, run: make serve"

# The second build writes the front page again, now with its link to the PDF.
pdf: .venv/pdf.stamp book
	PYTHONPATH=book/_ext $(BIN)/python -m printing.build
	$(BIN)/jupyter-book build . --quiet --warningiserror >/dev/null
	@echo "The book is in $(CURDIR)/_build/html/minigrad.pdf"

serve: .venv/book.stamp
	$(BIN)/python book/_ext/serve.py

test: .venv/book.stamp
	$(SIDE_BY_SIDE) $(BIN)/pytest --numprocesses=2

test-quick: .venv/book.stamp
	$(SIDE_BY_SIDE) $(BIN)/pytest tests --numprocesses=2 --dist=load

test-twice: .venv/book.stamp
	$(SIDE_BY_SIDE) $(BIN)/pytest tests/twice --numprocesses=2 --dist=worksteal

lab: .venv/book.stamp
	$(BIN)/jupyter-lab book

refresh: .venv/book.stamp
	$(BIN)/python book/_ext/refresh.py $(NOTEBOOKS)

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

compare: .venv/dev.stamp
	$(BIN)/pytest tests/peers --numprocesses=2 --dist=load

test-site: .venv/dev.stamp site
	$(MAKE) --old-file=book pdf
	$(SIDE_BY_SIDE) $(BIN)/pytest tests/site --numprocesses=2 --dist=worksteal

bench: .venv/dev.stamp
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf _build

.venv/book.stamp: requirements.txt pyproject.toml | .venv/notebook.j2
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"minigrad needs Python 3.11 or newer. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv/pdf.stamp: requirements-pdf.txt .venv/book.stamp
	$(BIN)/pip install --quiet -r requirements-pdf.txt
	touch $@

.venv/dev.stamp: requirements-dev.txt requirements-pdf.txt .venv/book.stamp
	$(BIN)/pip install --quiet -r requirements-dev.txt
	touch $@

# In a clone, have git show a notebook as text, or as JSON if that fails. Git gets a
# copy of the template, so that it also works on a checkout that has none.
AS_TEXT := $(BIN)/jinja2 --format=json --trim-blocks .venv/notebook.j2
.venv/notebook.j2: book/_ext/notebook.j2
	mkdir -p .venv
	cp $< $@
	-test ! -e .git || git config diff.notebook.textconv \
		'show() { $(AS_TEXT) "$$1" 2>/dev/null || cat "$$1"; }; show'
