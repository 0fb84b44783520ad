/* Random commands against a model that keeps sets as bits and scans everything. */
#include <string.h>

#include "core/base/random.h"
#include "tests/unit/core/registry/rig.h"

enum { SEEDS = 150, COMMANDS = 80, WORDS = 3, MOST_VALUES = 2 * COMMANDS, MOST_WATCHES = 6 };

struct box {
    unsigned tokens;
    int values[WORDS][MOST_VALUES];
    int counts[WORDS];
};

struct address {
    unsigned mode;
    unsigned tokens;
    unsigned keys;
    int value;
};

struct watch {
    struct address address;
    unsigned action;
    int id;
    bool is_trigger;
    bool was_true;
    char news[RIG_TEXT];
};

static struct {
    struct box boxes[COMMANDS];
    int box_count;
    struct watch watches[MOST_WATCHES]; /* Those in use have an id. */
    int ids;
    struct weft_random draws;
    char expected[RIG_TEXT];
} model;

static unsigned below(unsigned bound)
{
    return (unsigned)weft_random_below(&model.draws, bound);
}

static bool passes(unsigned rule, unsigned fallback, unsigned listed, unsigned held)
{
    bool answers[] = {false, (held & listed) == listed, held & listed, held == listed,
                      held & listed && !(held & ~listed)};
    return !listed || answers[rule & 7 ? rule & 7 : fallback] != (bool)(rule & 8);
}

static unsigned keys_of(const struct box *box)
{
    return (box->counts[0] > 0) | (box->counts[1] > 0) << 1 | (box->counts[2] > 0) << 2;
}

static bool names(const struct address *address, const struct box *box, unsigned keys)
{
    return keys && passes(address->mode, 1, address->tokens, box->tokens) &&
           passes(address->mode >> 4, 2, address->keys, keys);
}

static bool selects(const struct address *address, int key)
{
    return !address->keys || address->keys >> key & 1;
}

static void spell_tokens(char *text, unsigned tokens)
{
    rig_append(text, "s:%s%s%s:", tokens & 1 ? " a" : "", tokens & 2 ? " b" : "",
               tokens & 4 ? " c" : "");
}

static struct weft_value_record *record_of(const struct address *address)
{
    static char text[RIG_TEXT];
    text[0] = '\0';
    spell_tokens(text, address->tokens);
    for (int key = 0; key < WORDS; key++) {
        if (address->keys >> key & 1) {
            rig_append(text, " %c=%d", 'x' + key, address->value);
        }
    }
    return rig_record(address->mode, text);
}

static void announce(const struct box *box, unsigned keys, int key, const int *before,
                     const int *after)
{
    for (struct watch *watch = model.watches; watch < model.watches + MOST_WATCHES; watch++) {
        unsigned kinds = !before  ? WEFT_NOTIFY_ADDED
                         : !after ? WEFT_NOTIFY_DELETED
                                  : WEFT_NOTIFY_CHANGED;
        if (before && after) {
            kinds |= *after == watch->address.value ? WEFT_NOTIFY_CHANGED_TO : 0;
            kinds |= *before == watch->address.value ? WEFT_NOTIFY_CHANGED_FROM : 0;
        }
        if (watch->id && !watch->is_trigger && watch->action & kinds &&
            selects(&watch->address, key) && names(&watch->address, box, keys)) {
            rig_append(watch->news, "%s(", !before ? "+" : !after ? "-" : "~");
            spell_tokens(watch->news, box->tokens);
            rig_append(watch->news, " %c=%d)", 'x' + key, after ? *after : *before);
        }
    }
}

static void write_key(struct box *box, unsigned keys, int key, const struct address *address)
{
    int replaced = address->mode & WEFT_MODE_OVERWRITE ? box->counts[key] : 0;
    if (!replaced || box->values[key][0] != address->value) {
        announce(box, keys, key, replaced ? &box->values[key][0] : NULL, &address->value);
    }
    for (int i = 1; i < replaced; i++) {
        announce(box, keys, key, &box->values[key][i], NULL);
    }
    box->counts[key] -= replaced;
    box->values[key][box->counts[key]++] = address->value;
}

static void write_box(struct box *box, const struct address *address)
{
    unsigned keys = keys_of(box) | address->keys;
    for (int key = 0; key < WORDS; key++) {
        if (address->keys >> key & 1) {
            write_key(box, keys, key, address);
        }
    }
}

static enum weft_status put(const struct address *address)
{
    bool found = false;
    for (struct box *box = model.boxes; address->keys && box < model.boxes + model.box_count;
         box++) {
        if (keys_of(box) && passes(address->mode, 1, address->tokens, box->tokens)) {
            write_box(box, address);
            found = true;
        }
    }
    if (found) {
        return WEFT_OK;
    }
    if (!address->keys || !address->tokens || address->mode & WEFT_TOKENS_NOT) {
        return address->keys && address->tokens ? WEFT_ERR_NOT_FOUND : WEFT_ERR_ARGUMENT;
    }
    model.boxes[model.box_count].tokens = address->tokens;
    write_box(&model.boxes[model.box_count++], address);
    return WEFT_OK;
}

/* Whether something is addressed, and each key listed is; and the least of the values. */
static bool survey(const struct address *address, int *least)
{
    unsigned seen = 0;
    *least = INT8_MAX;
    for (struct box *box = model.boxes; box < model.boxes + model.box_count; box++) {
        for (int key = 0; key < WORDS && names(address, box, keys_of(box)); key++) {
            seen |= keys_of(box);
            for (int i = 0; selects(address, key) && i < box->counts[key]; i++) {
                *least = WEFT_MIN(*least, box->values[key][i]);
            }
        }
    }
    return seen && (seen & address->keys) == address->keys;
}

static void visit_key(enum weft_registry_code code, struct box *box, unsigned keys, int key)
{
    for (int *value = box->values[key]; value < box->values[key] + box->counts[key]; value++) {
        int before = *value;
        if (code == WEFT_REGISTRY_GET) {
            rig_append(model.expected, " %c=%d", 'x' + key, *value);
        } else {
            *value += code == WEFT_REGISTRY_INCREMENT ? 1 : -1;
            announce(box, keys, key, &before, code == WEFT_REGISTRY_DELETE ? NULL : value);
        }
    }
    box->counts[key] *= code != WEFT_REGISTRY_DELETE;
}

static enum weft_status visit(enum weft_registry_code code, const struct address *address)
{
    int least;
    if (code >= WEFT_REGISTRY_INCREMENT && !survey(address, &least)) {
        return WEFT_ERR_NOT_FOUND;
    }
    for (struct box *box = model.boxes; box < model.boxes + model.box_count; box++) {
        unsigned keys = keys_of(box);
        if (!names(address, box, keys)) {
            continue;
        }
        rig_append(model.expected, "(");
        spell_tokens(model.expected, box->tokens);
        for (int key = 0; key < WORDS; key++) {
            if (selects(address, key)) {
                visit_key(code, box, keys, key);
            }
        }
        rig_append(model.expected, ")");
    }
    return WEFT_OK;
}

/* What each watch has been told since the last command. */
static char heard[MOST_WATCHES][RIG_TEXT];

static void toggle_watch(struct address address)
{
    unsigned slot = below(MOST_WATCHES);
    struct watch *watch = &model.watches[slot];
    if (watch->id) {
        enum weft_registry_code code =
            watch->is_trigger ? WEFT_REGISTRY_CANCEL_TRIGGER : WEFT_REGISTRY_UNSUBSCRIBE;
        CHECK_OK(rig_call(1, (struct weft_registry_command){code, .id = watch->id}));
        watch->id = 0;
        return;
    }
    address.mode &= ~WEFT_MODE_OVERWRITE;
    watch->address = address;
    watch->action = 1 + below(address.keys ? 31 : 7);
    watch->id = ++model.ids;
    watch->is_trigger = address.keys && below(3) == 0;
    watch->was_true = false;
    struct weft_subscription subscription = rig_subscription(1, NULL, watch->action, "s");
    struct weft_trigger trigger = rig_trigger(1, NULL, WEFT_TRIGGER_AT_LEVEL, "s");
    trigger.records = subscription.records = record_of(&address);
    trigger.context = subscription.context = heard[slot];
    CHECK_OK(watch->is_trigger ? rig_register(1, trigger, NULL, 0)
                               : rig_subscribe(1, subscription));
}

static unsigned check_watch(unsigned slot)
{
    struct watch *watch = &model.watches[slot];
    int least;
    bool is_true = watch->id && watch->is_trigger && survey(&watch->address, &least) &&
                   least >= watch->address.value;
    model.expected[0] = '\0';
    if (is_true && !watch->was_true) {
        rig_append(model.expected, "<ok>");
    } else if (watch->news[0]) {
        rig_append(model.expected, "[%d %s]", watch->id, watch->news);
    }
    CHECK_TEXT(heard[slot], model.expected);
    watch->was_true = is_true;
    watch->news[0] = heard[slot][0] = '\0';
    return model.expected[0] != '\0';
}

static unsigned random_rule(void)
{
    unsigned negated = below(5) == 0 ? 8 : 0;
    return negated | below(5);
}

static void random_command(void)
{
    static const enum weft_registry_code codes[] = {
        WEFT_REGISTRY_PUT,       WEFT_REGISTRY_PUT,       WEFT_REGISTRY_PUT,
        WEFT_REGISTRY_GET,       WEFT_REGISTRY_GET,       WEFT_REGISTRY_DELETE,
        WEFT_REGISTRY_INCREMENT, WEFT_REGISTRY_DECREMENT, WEFT_REGISTRY_SUBSCRIBE,
        WEFT_REGISTRY_SUBSCRIBE};
    enum weft_registry_code code = codes[below(WEFT_COUNT_OF(codes))];
    struct address address = {random_rule()};
    address.mode |= random_rule() << 4;
    address.mode |= below(2) ? WEFT_MODE_OVERWRITE : 0;
    address.tokens = below(8);
    address.keys = below(8);
    address.value = (int)below(3);
    if (code == WEFT_REGISTRY_SUBSCRIBE) {
        toggle_watch(address);
        return;
    }
    model.expected[0] = '\0';
    enum weft_status expected = code == WEFT_REGISTRY_PUT ? put(&address) : visit(code, &address);
    CHECK_STATUS(rig_call(0, (struct weft_registry_command){code, *record_of(&address)}), expected);
    CHECK_TEXT(rig.result, code == WEFT_REGISTRY_GET ? model.expected : "");
}

WEFT_TEST(registry, agrees_with_a_simple_model)
{
    unsigned notifications = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        memset(&model, 0, sizeof model);
        model.draws.seed = seed;
        rig_start();
        for (int i = 0; i < COMMANDS; i++) {
            random_command();
            for (unsigned slot = 0; slot < MOST_WATCHES; slot++) {
                notifications += check_watch(slot);
            }
        }
        rig_finish();
        memset(heard, 0, sizeof heard);
    }
    CHECK(notifications > 10 * SEEDS);
}
