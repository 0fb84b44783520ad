#include "sim/fabric/platform.h"

#include "sim/fabric/fabric.h"
#include "tests/unit/test.h"

#define HEADER                                                                                     \
    "<?xml version=\"1.0\"?>\r\n"                                                                  \
    "<!DOCTYPE platform SYSTEM \"https://simgrid.org/simgrid.dtd\">\r\n"                           \
    "<platform version=\"4.1\"><zone id=\"world\" routing=\"Full\">\r\n"
#define HOSTS "<host id=\"h10\" speed=\"1Gf\"/><host id=\"h9\" speed=\"1Gf\"/>\r\n"
#define FOOTER "</zone></platform>\r\n"

static struct weft_platform *platform;

/* Returns the error, or "". */
static const char *load(const char *text, uint32_t nodes)
{
    static char *error;
    platform = weft_platform_load(&(struct weft_platform_config){nodes, "racks.xml", text}, &error);
    CHECK((platform == NULL) == (error != NULL));
    if (error) {
        CHECK_CONTAINS(error, "racks.xml");
    }
    return error ? error : "";
}

WEFT_TEST(platform, file_gives_hosts_in_natural_order)
{
    CHECK_TEXT(
        load(HEADER HOSTS
             "<!-- no state_file here -->"
             "<link id=\"out\" bandwidth=\"1GBps\" latency=\"3us\"/>"
             "<link id=\"back\" bandwidth=\"2GBps\" latency=\"5us\"/>"
             "<route src=\"h9\" dst=\"h10\" symmetrical=\"NO\"><link_ctn id=\"out\"/></route>"
             "<route src=\"h10\" dst=\"h9\" symmetrical=\"NO\"><link_ctn id=\"back\"/>"
             "</route>" FOOTER,
             2),
        "");
    struct weft_engine *engine = weft_engine_create(NULL);
    struct weft_fabric *fabric = weft_fabric_create(engine, platform, WEFT_FABRIC_HYBRID);
    struct weft_actor *sender = weft_actor_create(engine, 0, "sender");
    CHECK_EQUAL(weft_stream_latency_ns(weft_stream_open(fabric, sender, 0, 1, 0)), 3000);
    CHECK_EQUAL(weft_fabric_node_bytes_per_s(fabric, 1), 2000000000);
    weft_fabric_destroy(fabric);
    weft_engine_destroy(engine);
}

WEFT_TEST(platform, too_few_hosts_are_refused)
{
    CHECK_CONTAINS(load(HEADER HOSTS FOOTER, 3), "it has 2 hosts, but the run needs 3");
}

WEFT_TEST(platform, missing_route_is_refused)
{
    CHECK_CONTAINS(load(HEADER HOSTS FOOTER, 2), "no route from host h9 to host h10");
}

WEFT_TEST(platform, bad_xml_gets_its_line)
{
    CHECK_CONTAINS(load(HEADER HOSTS "<hots/>" FOOTER, 2), ":5");
}

WEFT_TEST(platform, text_that_is_not_xml_is_refused)
{
    CHECK(*load("nodes: 2\n", 2));
}

WEFT_TEST(platform, what_makes_simgrid_abort_is_an_error)
{
    CHECK_CONTAINS(load(HEADER HOSTS HOSTS FOOTER, 2), "h10");
}

WEFT_TEST(platform, profiles_are_refused)
{
    CHECK_CONTAINS(
        load(HEADER HOSTS "<link id=\"l\" bandwidth=\"1GBps\" state_file=\"x\"/>" FOOTER, 2),
        ":5: platforms that change over time");
}
