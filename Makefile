# Everything goes into .venv. Nothing here needs root, a server, OpenCL or a GPU.
PYTHON ?= python3
INSTALL = .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile \
	--constraint constraints.txt
# Without bytecode each command starts seconds later, and some sites forbid writing it on import.
COMPILE = .venv/bin/python -W ignore -m compileall -qq -j0 -x '/(tests|locale)/' \
	.venv/lib cti plugins || true

setup: .venv/installed

demo: setup
	.venv/bin/cti demo

# One worker more than there are CPUs, since tests wait for servers. The files keep the order that
# tests/conftest.py gives them. Only schemathesis's command is used, and its plugin is slow to load.
PYTEST = .venv/bin/python -m pytest --numprocesses $$(($$(getconf _NPROCESSORS_ONLN) + 1)) \
	--maxprocesses 4 --dist loadfile --no-loadscope-reorder -p no:schemathesis

test: .venv/installed-test
	$(PYTEST)

test-postgresql: .venv/installed-test
	$(PYTEST) --postgresql

test-both: .venv/installed-test
	$(PYTEST) --both-databases

lint: .venv/installed-lint
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	CTI_HOME=.venv/lint-home .venv/bin/mypy
	.venv/bin/lint-imports

# Debian's python3 comes without pip. Its package can be fetched and unpacked without root.
DEBIANS_PIP = $(PYTHON) -m venv --without-pip .venv && cd .venv && \
	apt-get download -qq python3-pip-whl && dpkg-deb --extract python3-pip-whl*.deb debian && \
	wheel=$$(echo debian/usr/share/python-wheels/pip-*.whl) && \
	bin/python $$wheel/pip install --quiet --no-index $$wheel

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "CTI needs Python 3.11 or newer. Name one: make PYTHON=python3.12"; exit 1; }
	@$(PYTHON) -m venv .venv >/dev/null 2>&1 || ($(DEBIANS_PIP)) >/dev/null 2>&1 || \
		{ echo "$(PYTHON) cannot make a venv with pip (on Debian: apt install python3-venv)."; exit 1; }

.venv/installed: pyproject.toml constraints.txt | .venv/bin/pip
	@echo "Installing CTI into .venv, which takes about a minute."
	@$(INSTALL) --editable .
	@$(COMPILE)
	@touch $@

# An extra from pyproject.toml, or several with commas between them.
COMMA = ,
.venv/installed-%: .venv/installed
	@$(INSTALL) --editable '.[$*]'
	@$(COMPILE)
	@touch $@ $(addprefix .venv/installed-,$(subst $(COMMA), ,$*))

.PHONY: setup demo test test-postgresql test-both lint
