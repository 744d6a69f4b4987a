# make sim [ARGS="--scenario plaza"]  set up, then run the simulator
# make test [ARGS="-k lidar"]         set up, then run every check
# make setup                          only set up, with every extra
# make ros                            build the colcon workspace on a sourced ROS 2

PYTHON ?= python3
# The release that the tests are run with.
TORCH ?= torch==2.13.0
# How many files of tests run at once. The third has a low priority; see test/plugins.
JOBS ?= 3
PIP_FLAGS ?=
COLCON_FLAGS ?= --symlink-install
MAKEFLAGS += --no-builtin-rules
.PHONY: sim test setup ros
.NOTPARALLEL:
# Container images often set this, and then each of the tests' processes parses the source again.
unexport PYTHONDONTWRITEBYTECODE

ifdef AMENT_PREFIX_PATH
# A sourced ROS 2 wins. Its environment is a separate one, so that it never meets the wheels.
VENV := .venv-ros
VENV_FLAGS := --system-site-packages
SIM_EXTRAS := [mlagents]
ALL_EXTRAS := [mlagents,train,dev]
# The system's SciPy needs NumPy 1, Numba fails beside the system's coverage, and
# --symlink-install needs `setup.py develop`.
PINS := "numpy<2" "coverage>=7.6.1" "setuptools<80" colcon-common-extensions
PYTEST := $(VENV)/bin/python -m pytest # it may be the system's, with no script here
WORKSPACE := install/.built
ENTER := . install/local_setup.sh &&
PROBLEM = $(if $(word 2,$(CURDIR)),colcon cannot work in a path with a space; move the checkout, \
	$(shell "$(PYTHON)" -c "import rclpy" 2>/dev/null || \
	echo "$(PYTHON) cannot import rclpy; name ROS's own with PYTHON=/usr/bin/python3"))
else
VENV := .venv
SIM_EXTRAS := [ros]
ALL_EXTRAS := [ros,mlagents,train,cuda,dev]
PYTEST := $(VENV)/bin/pytest
PROBLEM = $(shell "$(PYTHON)" -I src/socnav_cli/socnav_cli/runtime/prerequisites.py 2>/dev/null || \
	echo "$(PYTHON) not found; install Python 3.10 to 3.14")
endif

BIN := $(VENV)/bin

sim: $(VENV)/.has-sim $(WORKSPACE)
	@$(ENTER) exec $(BIN)/socnav sim $(ARGS)

BUILD_MESSAGES := $(ENTER) $(BIN)/python -c "from socnav_cli import runtime; runtime.activate()"
LINT := $(BIN)/ruff check && $(BIN)/ruff format --check && $(BIN)/python -m mypy && \
	$(BIN)/lint-imports --no-logo

# The messages are built during the checks of the source, which use one core. In a pipe, both get
# Ctrl-C and both are waited for. The second build does nothing unless the first has failed.
test: $(VENV)/.has-all $(WORKSPACE)
	{ $(BUILD_MESSAGES) >&2; } | { $(LINT); }
	@$(BUILD_MESSAGES)
	$(ENTER) $(PYTEST) --numprocesses=$(JOBS) --dist=loadfile $(ARGS)

setup: $(VENV)/.has-all $(WORKSPACE)
	@$(BUILD_MESSAGES)

ifdef AMENT_PREFIX_PATH
# A node runs in the Python that ran colcon, so that must be the environment's.
define build_workspace
$(BIN)/python -m colcon build --base-paths src $(COLCON_FLAGS) \
	--cmake-args -DPython3_EXECUTABLE=$(CURDIR)/$(BIN)/python
@touch $(WORKSPACE)
endef

ros: $(VENV)/.has-sim
	$(build_workspace)
	@echo "Next: source install/setup.bash && ros2 launch socnav_sim sim.launch.py"

$(WORKSPACE): $(wildcard src/*/setup.py tools/shared_folders.py src/socnav_msgs/* src/socnav_msgs/*/*)
	$(build_workspace)
else
ros:
	$(error no ROS 2 is sourced; source its setup.bash first, or use `make sim`, which needs none)
endif

$(VENV)/.has-sim: pyproject.toml
	$(call install,$(SIM_EXTRAS))
	@touch $@

$(VENV)/.has-all: pyproject.toml
	$(call install,$(ALL_EXTRAS),$(TORCH))
	@touch $@ $(VENV)/.has-sim

stop_on = $(if $(strip $(1)),$(error $(strip $(1))))

# pip takes a half-written package for a whole one, so after an interruption it rewrites them all.
define install
$(call stop_on,$(PROBLEM))
@echo "Setting up $(VENV) (once)"
@$(BIN)/python -m pip --version >/dev/null 2>&1 || "$(PYTHON)" -m venv $(VENV_FLAGS) $(VENV)
@if [ -e $(VENV)/.installing ]; then mend=--ignore-installed; fi; touch $(VENV)/.installing; \
	$(BIN)/python -m pip install --disable-pip-version-check $(PIP_FLAGS) $$mend \
	--editable ".$(1)" $(2) $(PINS)
@rm $(VENV)/.installing
endef
