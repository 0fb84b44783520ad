# Both take far too long for `make test`. RACES chooses programs, as in `make races RACES=lost_wakeup`.
.PHONY: races sweep
races: setup
	+@$(SUBMAKE) all
	@PYTHONPATH=tests python3 -B tests/races/measure.py $(RACES)

sweep: setup
	+@$(SUBMAKE) all
	$(BUILD)/bin/weft explore scenarios/library --seeds 10000 --time 1min
