/* The timeline: one self-contained HTML page, written as its run goes. */
#ifndef WEFT_PAGE_H
#define WEFT_PAGE_H

#include "scenarios/explore/trial.h"

/* Events after this many are counted but left out, as a browser could not hold them. */
enum { WEFT_PAGE_EVENTS_MAX = 10000000 };

struct weft_page;

/* Writes the page's beginning, and then the run's events as they happen. */
struct weft_page *weft_page_begin(FILE *out, struct weft_run *run);

/* While the run is still there: takes note of its actors. */
void weft_page_note_actors(struct weft_page *page, const struct weft_run *run);

/* Writes the rest, and frees `page`. */
void weft_page_end(struct weft_page *page, const struct weft_trial *trial);

#endif
