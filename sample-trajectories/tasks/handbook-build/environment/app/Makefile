CHAPTERS := 01-paging 02-triage 04-handover
PAGES := $(CHAPTERS:%=build/%.txt)

build/handbook.txt: $(PAGES)
	cat $(PAGES) > $@

build/%.txt: chapters/%.md
	bash tools/render.sh $< > $@

clean:
	rm -rf build

.PHONY: clean
