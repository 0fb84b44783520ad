$(call object_of,scenarios/cli/init.c): $(wildcard scenarios/cli/starters/*)
