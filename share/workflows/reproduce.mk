# Every example of both papers, each in a folder of its own with its figures, and table.txt, which has our values beside
# the published ones:
#
#   make -f reproduce.mk OUT=folder

here := $(dir $(realpath $(lastword $(MAKEFILE_LIST))))
OUT ?= reproduction
SHELL := bash
# The talk gives these with 1 % of noise too.
noisy := hpm-pairs hpm-schroedinger hpm-navier-stokes
EXAMPLES ?= demo $(filter-out common,$(basename $(notdir $(sort $(wildcard $(here)*.sh))))) $(noisy:=-noisy)

.PHONY: reproduce
.DELETE_ON_ERROR:
.NOTPARALLEL:
reproduce: $(OUT)/table.txt
	@cat $<

$(OUT)/table.txt: $(here)published.tsv $(EXAMPLES:%=$(OUT)/%.txt)
	@awk -F '\t' 'BEGIN { format = "%-28s %-10s %s\n"; printf format, "example", "published", "ours" } \
	  NR == FNR { published[$$1, $$2] = $$3; next } \
	  FNR == 1 { example = FILENAME; sub(/.*\//, "", example); sub(/\.txt$$/, "", example) } \
	  $$0 != "" { key = $$0; sub(/ = [-0-9].*|: error .*| [0-9].*/, "", key); printf format, example, (example, key) in published ? published[example, key] : "-", $$0 }' \
	  $^ >$@

$(OUT)/demo.txt: $(here)../demo.sh
	@mkdir -p $(OUT) && $< $(OUT)/demo >$@
$(OUT)/%-noisy.txt: $(here)%.sh
	@mkdir -p $(OUT) && NOISE=1 $< $(OUT)/$*-noisy >$@
$(OUT)/%.txt: $(here)%.sh
	@mkdir -p $(OUT) && $< $(OUT)/$* >$@
