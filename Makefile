# Builds a virtual environment from the pinned versions if needed, then runs one command in it.
PYTHON ?= python3
VENV ?= .venv
# The address of another build of torch than the default one: see docs/reproducing.md.
TORCH_INDEX ?=
# Targets and flags for the command, as in: make paper ARGS="table2 -n"
ARGS ?=

INSTALL = "$(VENV)/bin/python" -m pip install --constraint constraints.txt
TORCH = $(if $(TORCH_INDEX),$(VENV)/.torch-$(notdir $(TORCH_INDEX:/=)))

.PHONY: demo small medium europarl paper gpu-check test test-slow test-slurm test-gpu lint

demo small medium europarl paper: $(VENV)/.installed
	"$(VENV)/bin/aiayn" reproduce $@ $(ARGS)

# `make gpu-check VENV=` installs nothing, and uses the torch that PYTHON has.
gpu-check: $(if $(VENV),$(VENV)/.installed-pytest)
	PYTHONPATH="$(CURDIR)/src$${PYTHONPATH:+:$$PYTHONPATH}" "$(if $(VENV),$(VENV)/bin/python,$(PYTHON))" -m aiayn.gpu_check $(ARGS)

# The files run in the order of their names. By default those with the fewest tests run last, and some of those are long.
test: $(VENV)/.installed-dev
	"$(VENV)/bin/pytest" --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-slow test-slurm test-gpu: $(VENV)/.installed-dev
	"$(VENV)/bin/pytest" -m $(@:test-%=%)

lint: $(VENV)/.installed-dev
	"$(VENV)/bin/ruff" check .
	"$(VENV)/bin/ruff" format --check .
	"$(VENV)/bin/mypy"
	"$(VENV)/bin/lint-imports"
	PATH="$(abspath $(VENV))/bin:$$PATH" snakefmt --check Snakefile workflow

$(VENV)/bin/pip:
	@"$(PYTHON)" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || \
		{ echo "aiayn needs Python 3.11 or later, and '$(PYTHON)' is not that. Choose one: make PYTHON=python3.12 ..." >&2; exit 1; }
	@"$(PYTHON)" -c 'import ensurepip, venv' 2>/dev/null || \
		{ echo "'$(PYTHON)' lacks the venv module. On Debian and Ubuntu: apt install python3-venv" >&2; exit 1; }
	"$(PYTHON)" -m venv "$(VENV)"

# To pip, every build is the same version of torch, so the one that is there must go first.
$(VENV)/.torch-%: constraints.txt | $(VENV)/bin/pip
	rm -f "$(VENV)"/.torch-* "$(VENV)"/.installed*
	"$(VENV)/bin/python" -m pip uninstall --quiet --yes torch
	"$(VENV)/bin/python" -m pip install --index-url "$(TORCH_INDEX)" "$$(grep ^torch== constraints.txt)"
	touch "$@"

$(VENV)/.installed: pyproject.toml constraints.txt $(TORCH) | $(VENV)/bin/pip
	$(INSTALL) --editable .
	touch "$@"

$(VENV)/.installed-pytest: $(VENV)/.installed
	$(INSTALL) pytest
	touch "$@"

$(VENV)/.installed-dev: pyproject.toml constraints.txt $(TORCH) | $(VENV)/bin/pip
	$(INSTALL) --editable ".[dev]"
	touch "$(VENV)/.installed" "$@"
