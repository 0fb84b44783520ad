#include "sim/engine/site.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/test.h"

static struct weft_frame frame;
static int inner_line;

__attribute__((noinline)) static void note_caller(int line)
{
    Dl_info info;
    struct link_map *map;
    void *address = __builtin_return_address(0);
    dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP);
    frame = (struct weft_frame){"/proc/self/exe", (uintptr_t)address - map->l_addr};
    inner_line = line;
}

__attribute__((always_inline)) static inline void helper(void)
{
    note_caller(__LINE__);
}

WEFT_TEST(site, description_follows_inlined_calls)
{
    int line = (helper(), __LINE__);
    struct weft_engine *engine = weft_engine_create(NULL);
    const struct weft_site *site = weft_site_get(engine, "ibv_poll_cq", &frame, 1);
    CHECK(weft_site_get(engine, "ibv_poll_cq", &frame, 1) == site);

    char expected[100];
    snprintf(expected, sizeof expected, "ibv_poll_cq (site.c:%d, from site.c:%d)", inner_line,
             line);
    char *text = weft_site_describe(site);
    CHECK_TEXT(text, expected);
    free(text);
    text = weft_frame_describe(frame);
    CHECK_CONTAINS(text, "helper (site.c:");
    free(text);
    weft_engine_destroy(engine);
}

WEFT_TEST(site, unreadable_module_gives_its_offset)
{
    struct weft_engine *engine = weft_engine_create(NULL);
    char *text =
        weft_site_describe(weft_site_get(engine, "call", &(struct weft_frame){"gone/app", 32}, 1));
    CHECK_TEXT(text, "call (app+0x20)");
    free(text);
    weft_engine_destroy(engine);
}
