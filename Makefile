# Builds a virtual environment from the pinned versions if needed, then runs one command in it.
PYTHON ?= python3
VENV ?= .venv

.PHONY: demo small paper test test-slow test-slurm test-gpu lint

demo small paper: $(VENV)/.installed
	"$(VENV)/bin/aiayn" reproduce $@

test: $(VENV)/.installed
	"$(VENV)/bin/pytest" --numprocesses 2 --dist loadfile

test-slow test-slurm test-gpu: $(VENV)/.installed
	"$(VENV)/bin/pytest" -m $(@:test-%=%)

lint: $(VENV)/.installed
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/lint-imports"
	PATH="$(abspath $(VENV))/bin:$$PATH" snakefmt --check Snakefile workflow

$(VENV)/.installed: pyproject.toml constraints.txt
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
		{ echo "aiayn needs Python 3.11 or later, and '$(PYTHON)' is not that. Choose one: make PYTHON=python3.12 ..." >&2; exit 1; }
	@"$(PYTHON)" -c 'import ensurepip, venv' 2>/dev/null || \
		{ echo "'$(PYTHON)' lacks the venv module. On Debian and Ubuntu: apt install python3-venv" >&2; exit 1; }
	"$(PYTHON)" -m venv "$(VENV)"
	"$(VENV)/bin/python" -m pip install --constraint constraints.txt --editable ".[dev]"
	touch "$@"
