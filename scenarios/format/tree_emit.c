/* Writes a tree as YAML. */
#include "scenarios/format/tree.h"

#include <stdio.h>
#include <string.h>
#include <yaml.h>

/* Every text in a tree is valid UTF-8, so only memory can be lacking. */
static void put(yaml_emitter_t *emitter, yaml_event_t *event, int initialised)
{
    weft_need(initialised && yaml_emitter_emit(emitter, event) ? emitter : NULL);
}

static void put_scalar(yaml_emitter_t *emitter, const struct weft_node *node)
{
    /* Unquoted, these would read back as an empty value or a merge key. */
    bool quoted = node->kind == WEFT_NODE_SCALAR &&
                  (weft_spells_nothing(node->text) || strcmp(node->text, "<<") == 0);
    yaml_event_t event;
    put(emitter, &event,
        yaml_scalar_event_initialize(
            &event, NULL, NULL, (const yaml_char_t *)node->text, (int)strlen(node->text), 1, 1,
            quoted || strchr(node->text, '\n') ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                                               : YAML_ANY_SCALAR_STYLE));
}

static void put_node(yaml_emitter_t *emitter, const struct weft_node *node)
{
    yaml_event_t event;
    switch (node->kind) {
    case WEFT_NODE_EMPTY:
    case WEFT_NODE_SCALAR:
        put_scalar(emitter, node);
        break;
    case WEFT_NODE_LIST:
        put(emitter, &event,
            yaml_sequence_start_event_initialize(&event, NULL, NULL, 1, YAML_ANY_SEQUENCE_STYLE));
        for (size_t i = 0; i < node->count; i++) {
            put_node(emitter, node->values[i]);
        }
        put(emitter, &event, yaml_sequence_end_event_initialize(&event));
        break;
    case WEFT_NODE_MAP:
        put(emitter, &event,
            yaml_mapping_start_event_initialize(&event, NULL, NULL, 1, YAML_ANY_MAPPING_STYLE));
        for (size_t i = 0; i < node->count; i++) {
            put_scalar(emitter, node->keys[i]);
            put_node(emitter, node->values[i]);
        }
        put(emitter, &event, yaml_mapping_end_event_initialize(&event));
        break;
    }
}

char *weft_tree_emit(const struct weft_node *root)
{
    char *text = NULL;
    size_t length;
    FILE *out = weft_need(open_memstream(&text, &length));
    yaml_emitter_t emitter;
    weft_need(yaml_emitter_initialize(&emitter) ? &emitter : NULL);
    yaml_emitter_set_output_file(&emitter, out);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);

    yaml_event_t event;
    put(&emitter, &event, yaml_stream_start_event_initialize(&event, YAML_UTF8_ENCODING));
    put(&emitter, &event, yaml_document_start_event_initialize(&event, NULL, NULL, NULL, 1));
    put_node(&emitter, root);
    put(&emitter, &event, yaml_document_end_event_initialize(&event, 1));
    put(&emitter, &event, yaml_stream_end_event_initialize(&event));
    yaml_emitter_delete(&emitter);
    fclose(out);
    return weft_need(text);
}
