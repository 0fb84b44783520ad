/* JSON strings from any bytes. */
#ifndef WEFT_JSON_H
#define WEFT_JSON_H

#include <jansson.h>
#include <stdint.h>

/* U+FFFD replaces what is not UTF-8. NULL gives NULL, which json_pack's "o*" leaves out. */
json_t *weft_json_text(const char *text);

/* The string under `key`, or "". */
static inline const char *weft_json_text_at(json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* Reads a seed or a digest, which are strings since JSON's numbers lack the range. */
bool weft_json_parse_number(const char *text, int base, uint64_t *value);

#endif
