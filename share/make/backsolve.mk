# Rules that turn a folder of recordings or of thermal pictures into maps, tables and plots. Set the variables, and then
#
#   include backsolve.mk
#
# RECORDINGS, PICTURES   folders, of which every file is an input; or set RECORDING_FILES or PICTURE_FILES
# BEAMFORM, IRINVERT     the options of those tools
# SHARPEN_SOUND          a command after beamform, such as deconv-ista
# SHARPEN_PICTURES       one before irinvert, such as deconv-bayes --psf gaussian:1.2
# SOURCES, SPOTS         the options of field-peaks for each
# SOUND_PLOT, PICTURE_PLOT   those of field-plot
# RESULTS                the folder for all that is made: results
# THREADS                for each tool: the cores over make's -j
#
# Targets: backsolve (all), gather (the tables of what is there), missing, submit (to Slurm). See backsolve-clusters(7).

ifeq ($(filter-out 3.% 4.0% 4.1 4.1.%,$(MAKE_VERSION)),)
$(error backsolve.mk needs GNU make 4.2 or later)
endif
bs_here := $(dir $(realpath $(lastword $(MAKEFILE_LIST))))
bs_user := $(firstword $(MAKEFILE_LIST))
ifneq ($(wildcard $(bs_here)../../../bin/beamform),)
export PATH := $(abspath $(bs_here)../../../bin):$(PATH)
endif

RESULTS ?= results
TASKS ?= 8
bs_quote = '$(subst ','\'',$1)'
bs_cores := $(or $(SLURM_CPUS_PER_TASK),$(shell nproc))
# Make shows its -j only once recipes run. Without a number it has no limit.
bs_jobs = $(if $(filter -j,$(MAKEFLAGS)),$(bs_cores),$(or $(patsubst -j%,%,$(lastword $(filter -j%,$(MAKEFLAGS)))),1))
THREADS ?= $(shell echo $$(($(bs_cores) > $(bs_jobs) ? $(bs_cores) / $(bs_jobs) : 1)))

# Make cannot have these in the name of a file that it follows.
bs_hash := \#
bs_unfit := '*[][:space:]:;=%$$$(bs_hash)\\|*?()[]*'
define bs_files_in
$(if $(word 2,$1),$(error make cannot handle the space in the folder '$1'; link to it under another name))\
$(if $(wildcard $1/.),,$(error there is no folder '$1'))\
$(call bs_refuse,$(shell cd ./$(call bs_quote,$1) 2>/dev/null || cd $(call bs_quote,$1); find -L . -maxdepth 1 -type f ! -name '.*' -name $(bs_unfit) -printf "'%f'\n"))\
$(filter-out $(patsubst %/.,%,$(wildcard $1/*/.)),$(sort $(wildcard $1/*)))
endef
bs_refuse = $(if $1,$(error make cannot handle the name of $1; rename it or link to it, without spaces or any of : ; = % $$ $(bs_hash) \ | * ? brackets))

bs_recordings := $(or $(RECORDING_FILES),$(if $(RECORDINGS),$(strip $(call bs_files_in,$(RECORDINGS)))))
bs_pictures := $(or $(PICTURE_FILES),$(if $(PICTURES),$(strip $(call bs_files_in,$(PICTURES)))))
ifeq ($(bs_recordings)$(bs_pictures),)
$(error there are no inputs; set RECORDINGS or PICTURES to a folder of files before including backsolve.mk)
endif
bs_names := $(notdir $(bs_recordings) $(bs_pictures))
ifneq ($(words $(bs_names)),$(words $(sort $(bs_names))))
$(error two inputs have the same name, and would share their results)
endif

ifneq ($(filter $(realpath $(RESULTS)),$(realpath $(sort $(dir $(bs_recordings) $(bs_pictures))))),)
$(error RESULTS is the folder of the inputs; choose another)
endif
bs_taken := $(wildcard $(addprefix $(RESULTS)/,maps sources* sound-plots temperatures spots* picture-plots missing.* logs))
ifneq ($(if $(wildcard $(RESULTS)/options/*),,$(bs_taken)),)
$(error these rules did not make $(bs_taken), and might replace it; set RESULTS to another folder)
endif

# The commands. They read "$$input" and write "$$output".
bs_flags = --threads $(THREADS)
bs_maps = beamform $(BEAMFORM) $1 "$$input"$(if $(SHARPEN_SOUND), | $(SHARPEN_SOUND) $1) -o "$$output"
bs_temperatures = $(if $(SHARPEN_PICTURES),$(SHARPEN_PICTURES) $1 "$$input" | irinvert $(IRINVERT) $1,irinvert $(IRINVERT) $1 "$$input") -o "$$output"
bs_sources = field-peaks $(SOURCES) $1 "$$input" -o "$$output"
bs_spots = field-peaks $(SPOTS) $1 "$$input" -o "$$output"
bs_sound-plots = field-plot $(SOUND_PLOT) $1 "$$input" -o "$$output"
bs_picture-plots = field-plot $(PICTURE_PLOT) $1 "$$input" -o "$$output"
bs_steps := $(if $(bs_recordings),maps sources sound-plots) $(if $(bs_pictures),temperatures spots picture-plots)

.PHONY: backsolve gather missing submit backsolve-options backsolve-task backsolve-always
.DELETE_ON_ERROR:
backsolve:
backsolve-always:

# A step's stamp holds its command. It changes when that does, or a file that the command or its --config names.
bs_comma := ,
bs_named_in = $(filter-out $(patsubst %/.,%,$(wildcard $(addsuffix /.,$1))),$(wildcard $1))
bs_words_of = $(filter-out -% |,$(subst :, ,$(subst =, ,$(subst $(bs_comma), ,$(subst ",,$(subst ',,$1))))))
bs_configs = $(wildcard $(patsubst --config=%,%,$(filter --config=%,$(subst --config ,--config=,$(strip $(subst ",,$(subst ',,$1)))))))
bs_with_configs = $1 $(foreach config,$(call bs_configs,$1),$(file <$(config)))
define bs_stamp
$(RESULTS)/options/$1: $$(call bs_named_in,$$(call bs_words_of,$$(call bs_with_configs,$$(call bs_$1))))
	@mkdir -p $$(call bs_quote,$$(@D)) && printf '%s\n' $$(call bs_quote,$$(strip $$(call bs_$1))) >$$(call bs_quote,$$@)
ifneq ($$(strip $$(file <$(RESULTS)/options/$1)),$$(strip $$(call bs_$1)))
$(RESULTS)/options/$1: backsolve-always
endif
backsolve-options: $(RESULTS)/options/$1
endef
$(foreach step,$(bs_steps),$(eval $(call bs_stamp,$(step))))

# bs_run STEP,STALE: an old result, and what was made from it, goes first. One that is not to be trusted goes too.
bs_path = $(call bs_quote,$(if $(filter -%,$1),./)$1)
define bs_run
@input=$(call bs_path,$<) output=$(call bs_path,$@) log=$(call bs_path,$(RESULTS)/logs/$*.$1.log); \
mkdir -p "$${output%/*}" "$${log%/*}" && rm -f "$$output" $(foreach stale,$2,$(call bs_path,$(RESULTS)/$(stale))) && \
$(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo) "$$output" && \
if ! input="$$input" output="$$output" bash -o pipefail -c $(call bs_quote,$(call bs_$1,$(bs_flags))) 2>"$$log"; then \
  rm -f "$$output"; cat "$$log" >&2; exit 1; \
fi
endef

# bs_replaced INPUTS,FIRST_STEP: those whose inode changed after their result was made. mv and cp -p keep the older time
# of modification, which is all that make sees.
bs_replaced = $(filter $(shell { find $(call bs_path,$(RESULTS)/$2) -maxdepth 1 -type f -printf 'result %T@ %f\n'; \
  find -L $(foreach folder,$(sort $(dir $1)),$(call bs_path,$(folder))) -maxdepth 1 -type f -printf 'input %C@ %f\n'; } 2>/dev/null | \
  awk '$$1 == "result" { made[$$3] = $$2; next } ($$3 ".h5") in made && $$2 > made[$$3 ".h5"] { print $$3 }'),$(notdir $1))

# bs_chain INPUTS,FIRST_STEP,TABLE_STEP,PLOT_STEP
bs_results = $(foreach name,$(notdir $1),$(RESULTS)/$2/$(name).$3)
define bs_chain
$$(foreach folder,$$(sort $$(dir $$($1))),$$(eval $$(call bs_first,$$(folder),$1,$2,$3,$4)))
$$(call bs_results,$$(call bs_replaced,$$($1),$2),$2,h5): backsolve-always
$$(call bs_results,$$($1),$3,h5): $(RESULTS)/$3/%.h5: $(RESULTS)/$2/%.h5 $(RESULTS)/options/$3
	$$(call bs_run,$3)
$$(call bs_results,$$($1),$4,png): $(RESULTS)/$4/%.png: $(RESULTS)/$2/%.h5 $(RESULTS)/options/$4
	$$(call bs_run,$4)
$(RESULTS)/$3.csv: $$(call bs_results,$$($1),$3,h5)
	$$(call bs_gather,$1,$3)
ifneq ($$(strip $$(file <$(RESULTS)/$3.list)),$$(strip $$(foreach input,$$($1),$$(call bs_results,$$(input),$3,h5) $$(input))))
$(RESULTS)/$3.csv: backsolve-always
endif
backsolve: $(RESULTS)/$3.csv $$(call bs_results,$$($1),$4,png)
backsolve-task: $$(call bs_results,$$(call bs_share,$$($1)),$3,h5) $$(call bs_results,$$(call bs_share,$$($1)),$4,png)
.PHONY: backsolve-gather-$3
gather: backsolve-gather-$3
backsolve-gather-$3: | $(RESULTS)/options/$3
	$$(call bs_gather,$1,$3)
bs_lacking += $$(foreach input,$$($1),$$(if $$(word 2,$$(wildcard $$(call bs_results,$$(input),$3,h5) $$(call bs_results,$$(input),$4,png))),,$$(input)))
endef
define bs_first
$$(call bs_results,$$(call bs_within,$1,$$($2)),$3,h5): $(RESULTS)/$3/%.h5: $1% $(RESULTS)/options/$3
	$$(call bs_run,$3,$4/$$*.h5 $5/$$*.png $4.csv)
endef
bs_within = $(foreach input,$2,$(if $(filter $1,$(dir $(input))),$(input)))

# Lists go through files, since a command line cannot hold thousands of names.
bs_tab := $(shell printf '\t')
define bs_gather
$(file >$(RESULTS)/$2.list)$(foreach input,$($1),$(if $(realpath $(call bs_results,$(input),$2,h5)),$(file >>$(RESULTS)/$2.list,$(call bs_results,$(input),$2,h5)$(bs_tab)$(input))))\
@rm -f $(call bs_path,$(RESULTS)/$2.csv); field-convert -q --threads 1 --gather $(call bs_path,$(RESULTS)/$2.list) -o $(call bs_path,$(RESULTS)/$2.csv)
endef

# Task TASK of TASKS, from 0, takes every TASKS-th input.
bs_share = $(if $(TASK),$(foreach number,$(shell seq $$(($(TASK) + 1)) $(TASKS) $(words $1)),$(word $(number),$1)))

bs_lacking :=
$(if $(bs_recordings),$(eval $(call bs_chain,bs_recordings,maps,sources,sound-plots)))
$(if $(bs_pictures),$(eval $(call bs_chain,bs_pictures,temperatures,spots,picture-plots)))

# The inputs that lack a result, each with the last message of the step that failed.
missing: backsolve-options
	$(file >$(RESULTS)/missing.list)$(foreach input,$(bs_lacking),$(file >>$(RESULTS)/missing.list,$(input)))
	@cd $(call bs_path,$(RESULTS)) && while IFS= read -r input; do \
	  log=$$(ls -t logs/"$${input##*/}".*.log 2>/dev/null | head -n 1); \
	  printf '%s\t%s\n' "$$input" "$$(grep -v 'standard input: is empty' "$$log" 2>/dev/null | tail -n 1 | grep . || echo not finished)"; \
	done <missing.list | tee missing.txt && rm missing.list && test ! -s missing.txt

# The tasks get the variables of this command line, and none of its other flags.
SLURM_TEMPLATE ?= $(bs_here)../slurm/array.sbatch
bs_sbatch = MAKEFLAGS=$(call bs_quote,-- $(MAKEOVERRIDES)) MAKELEVEL= sbatch --parsable $(SBATCH) $1 $(call bs_path,$(SLURM_TEMPLATE)) \
  -f $(call bs_path,$(bs_user)) -I $(call bs_quote,$(bs_here))
submit: backsolve-options
	@mkdir -p $(call bs_path,$(RESULTS)/logs) && \
	array=$$($(call bs_sbatch,--array=0-$$(($(TASKS) - 1)) --output=$(call bs_path,$(RESULTS)/logs/task-%a.out))) && \
	echo "submitted the array $$array" && \
	last=$$($(call bs_sbatch,$(if $(WAIT),--wait) --dependency=afterany:$${array%%;*} --output=$(call bs_path,$(RESULTS)/logs/gather.out))); \
	status=$$?; $(if $(WAIT),cat $(call bs_path,$(RESULTS)/missing.txt);) exit $$status
