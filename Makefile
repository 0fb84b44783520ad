# Builds weft. Each folder's module.mk adds its own products, packages and targets.
#
#   BACKEND=sim|verbs   build one back end        BUILD=DIR    where products go
#   OPT=-O0             optimisation flags        WERROR=yes   warnings are errors
#   SANITIZE=yes        ASan and UBSan            DEPS=no      never install packages
#   TUNED=no            skip the worker's training run, for a quicker build of a slower simulator

VERSION := 0.5.0
BACKEND ?= sim verbs
BUILD ?= build
OPT ?= -O2
JOBS ?= $(shell nproc)

# Tests find the build here.
export WEFT_BUILD := $(abspath $(BUILD))

ifneq ($(filter-out sim verbs,$(BACKEND)),)
$(error BACKEND must be sim or verbs, not '$(BACKEND)')
endif

IS_GCC := $(findstring Free Software Foundation,$(shell $(CC) --version 2>&1))
ifneq ($(and $(IS_GCC),$(shell [ "$$($(CC) -dumpversion | cut -d. -f1)" -ge 16 ] || echo old)),)
$(error weft needs GCC 16 or later, but $(CC) is $(shell $(CC) -dumpversion); name another with CC and CXX)
endif

C_STANDARD := -std=c23
CXX_STANDARD := -std=c++23
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wpointer-arith -Wwrite-strings \
	$(if $(filter yes,$(WERROR)),-Werror)
C_WARNINGS := $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
ifeq ($(SANITIZE),yes)
INSTRUMENT += -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif

WEFT_CPPFLAGS = -I. -D_GNU_SOURCE -DWEFT_VERSION='"$(VERSION)"' $(CPPFLAGS)
# Fused multiply-add would make simulated times depend on the processor.
CODE_FLAGS = $(OPT) -g -fPIC -fno-semantic-interposition -ffp-contract=off $(INSTRUMENT)
# Calls are unions that are copied whole, so what an initialiser leaves out must be zero, as in clang.
WEFT_CFLAGS = $(C_STANDARD) $(CODE_FLAGS) $(if $(IS_GCC),-fzero-init-padding-bits=unions) \
	$(C_WARNINGS) $(CFLAGS)
WEFT_CXXFLAGS = $(CXX_STANDARD) $(CODE_FLAGS) $(WARNINGS) $(CXXFLAGS)
LINK_FLAGS = $(OPT) $(INSTRUMENT) -Wl,--as-needed $(LDFLAGS)
LINK = $(CC) $(LINK_FLAGS)

# $(call objects,FOLDERS): the objects of those folders, less entry points (*_main.c).
object_of = $(patsubst %,$(BUILD)/obj/%.o,$(basename $1))
objects = $(call object_of,$(filter-out %_main.c,$(sort $(wildcard $(1:=/*.c) $(1:=/*.cpp)))))

# What is built depends on this, which changes with the compiler and its flags.
FLAGS_FILE := $(BUILD)/flags

# Modules append to these: what `make` builds, and the Debian packages that each step needs.
PRODUCTS :=
PRODUCTS_sim :=
PRODUCTS_verbs :=
TEST_PRODUCTS :=
PACKAGES := libc6-dev pkg-config
PACKAGES_sim :=
PACKAGES_verbs :=
PACKAGES_test :=
PACKAGES_ci :=

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:
MAKEFLAGS += --no-print-directory
SUBMAKE = $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

# In dependency order, so that a module can use the variables of those before it.
LAYERS := core transports sim scenarios tests coverage
include $(foreach layer,$(LAYERS),$(sort $(wildcard $(layer)/module.mk)) \
	$(sort $(wildcard $(layer)/*/module.mk $(layer)/*/*/module.mk)))

.PHONY: all demo setup setup-ci clean
all: $(PRODUCTS) $(foreach backend,$(BACKEND),$(PRODUCTS_$(backend)))

BUILD_PACKAGES = $(PACKAGES) $(foreach backend,$(BACKEND),$(PACKAGES_$(backend)))
need_packages = $(if $(filter no,$(DEPS)),@:,@.ci/need-packages $(sort $1))

setup:
	$(call need_packages,$(BUILD_PACKAGES))

setup-ci:
	$(call need_packages,$(BUILD_PACKAGES) $(PACKAGES_test) $(PACKAGES_ci))

demo: setup
	+@$(SUBMAKE) all
	$(BUILD)/bin/weft run --counters scenarios/library/examples/mixed.yaml

clean:
	rm -rf $(BUILD)

FLAGS_NOW := $(CC) $(CXX) $(shell $(CC) -dumpversion) $(C_STANDARD) $(OPT) $(INSTRUMENT) $(WERROR) $(CPPFLAGS) $(CFLAGS) $(CXXFLAGS) $(VERSION)
ifneq ($(file <$(FLAGS_FILE)),$(FLAGS_NOW))
.PHONY: $(FLAGS_FILE)
endif
$(FLAGS_FILE):
	$(shell mkdir -p $(@D))$(file >$@,$(FLAGS_NOW))

# $(call step,LABEL) starts a recipe line: it prints the label, or with V=1 the command.
step = $(if $(V),,@echo '  $1 $@';) mkdir -p $(@D);

# A message passes through a hundred small functions in these, so they are inlined more freely.
MESSAGE_PATH := core/base core/fragment core/p2p core/mpi transports/verbs sim/engine sim/fabric \
	sim/device sim/verbs
$(call objects,$(MESSAGE_PATH)): CODE_FLAGS += $(if $(filter -O2,$(OPT)),-O3)

$(BUILD)/obj/%.o: %.c $(FLAGS_FILE)
	$(call step,CC) $(CC) $(WEFT_CPPFLAGS) $(WEFT_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.o: %.cpp $(FLAGS_FILE)
	$(call step,CXX) $(CXX) $(WEFT_CPPFLAGS) $(WEFT_CXXFLAGS) -MMD -MP -c $< -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
