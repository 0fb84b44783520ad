/* The `when` key: which event or probe a fault waits for. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/base/name.h"
#include "core/base/probe.h"
#include "core/base/status.h"
#include "scenarios/faults/faults_keys.h"

struct names {
    const char **items;
    size_t count;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The simulator's own events and probes are missing from the other worker. */
static bool knows_every_name(void)
{
    return weft_event_type_find("device.send") != NULL;
}

/* The one of `names` that `node` gives, or NULL. It frees the list. */
static const char *look_up(struct weft_decoder *decoder, const struct weft_node *node,
                           const char *noun, struct names names)
{
    /* They come in the linker's order, which must not show in a message. */
    qsort(names.items, names.count, sizeof *names.items, compare_names);
    const char **found =
        bsearch(&node->text, names.items, names.count, sizeof *names.items, compare_names);
    const char *name = found ? *found : NULL;
    if (!name && knows_every_name()) {
        *WEFT_APPEND(names.items, names.count) = NULL;
        int index = weft_fault_word(decoder, node, noun, names.items);
        name = index >= 0 ? names.items[index] : NULL;
    }
    free(names.items);
    return name;
}

static void list_probe(const struct weft_probe *probe, void *context)
{
    struct names *names = context;
    *WEFT_APPEND(names->items, names->count) = probe->name;
}

static bool read_integer(const char *text, int64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoll(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
    return errno == 0 && end != text && *end == '\0';
}

/* Fields hold processes and statuses as numbers, which nobody should have to work out. */
static bool read_symbol(const char *field, const char *text, int64_t *value)
{
    for (*value = 0; strcmp(field, "status") == 0 && *value < WEFT_STATUS_COUNT; ++*value) {
        if (strcasecmp(text, weft_status_name((enum weft_status) * value)) == 0) {
            return true;
        }
    }
    struct weft_name name = WEFT_NAME_LAUNCHER;
    int64_t number = 0;
    if (strncmp(text, "rank ", 5) == 0 && read_integer(text + 5, &number)) {
        name = WEFT_NAME_OF_RANK((uint32_t)number);
    } else if (strncmp(text, "proxy n", 7) == 0 && read_integer(text + 7, &number)) {
        name = WEFT_NAME_PROXY((uint32_t)number);
    }
    *value = weft_name_key(name);
    return strcmp(text, weft_name_format(name).text) == 0;
}

static bool read_field(struct weft_decoder *decoder, const struct weft_event_field *field,
                       const struct weft_node *node, int64_t *value)
{
    if (node->kind == WEFT_NODE_SCALAR && read_integer(node->text, value)) {
        return true;
    }
    if (field->words) {
        *value = weft_fault_word(decoder, node, field->name, field->words);
        return *value >= 0;
    }
    if (node->kind == WEFT_NODE_SCALAR && read_symbol(field->name, node->text, value)) {
        return weft_fault_check_member(decoder, node);
    }
    return weft_reject(decoder, node, "write it as --trace shows it", "'%s' must be a whole number",
                       field->name);
}

static bool read_fields(struct weft_decoder *decoder, struct weft_aim *aim)
{
    const char *names[WEFT_EVENT_FIELDS + 1] = {0};
    for (int i = 0; i < WEFT_EVENT_FIELDS; i++) {
        names[i] = aim->type->fields[i].name;
    }
    for (size_t i = 0; aim->where && i < aim->where->count; i++) {
        int field = weft_fault_word(decoder, aim->where->keys[i], "field", names);
        if (field < 0 || !read_field(decoder, &aim->type->fields[field], aim->where->values[i],
                                     &aim->values[field])) {
            return false;
        }
        aim->tested |= 1U << field;
    }
    return true;
}

static bool check_aim(struct weft_decoder *decoder, void *value, const struct weft_node *map)
{
    struct weft_aim *aim = value;
    struct names names = {0};
    if (!aim->event == !aim->probe) {
        return weft_reject(decoder, map, "for example, when: {event: qos.resend, nth: 2}",
                           "'when' needs either 'event' or 'probe'");
    }
    if (aim->where && (aim->probe || aim->where->kind != WEFT_NODE_MAP)) {
        return weft_reject(decoder, aim->where, "for example, where: {command: put}",
                           "'where' must be a map of an event's fields");
    }
    const char *noun = aim->probe ? "probe" : "event";
    if (aim->probe) {
        weft_probe_visit(list_probe, &names);
    } else {
        WEFT_REGISTERED_FOREACH(weft_event_types, struct weft_event_type, type) {
            *WEFT_APPEND(names.items, names.count) = type->name;
        }
    }
    const char *name = look_up(decoder, weft_node_at(map, noun), noun, names);
    if (!name) {
        aim->foreign = true;
        return !knows_every_name();
    }
    if (aim->probe) {
        aim->probe = name;
        return true;
    }
    aim->type = weft_event_type_find(name);
    return read_fields(decoder, aim);
}

#define FIELD(member) WEFT_FIELD(struct weft_aim, member)

static const struct weft_key keys[] = {
    {"event", &weft_type_text, FIELD(event), .help = "A type of event, as --trace shows it."},
    {"probe", &weft_type_text, FIELD(probe), .help = "The name of a probe."},
    {"where", &weft_type_raw, FIELD(where), .help = "Values that the event's fields must have."},
    WEFT_SUBJECT_KEYS(struct weft_aim, source),
    {"nth", &weft_type_count, FIELD(nth), .fallback = "1", .min = 1,
     .help = "Which of the matching events, counting from 1."},
    {"delay", &weft_type_duration, FIELD(delay_ns), .max = INT64_MAX / 2,
     .help = "How long after the event the fault begins."},
    {0},
};

const struct weft_table weft_aim_table = {keys, sizeof(struct weft_aim), .check = check_aim,
                                          .shorthand = "event"};
