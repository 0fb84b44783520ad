/* Strings and blobs. A string's length travels plus one, which leaves 0 for null. */
#include <string.h>

#include "core/wire/buffer.h"
#include "core/wire/codes.h"

static const char *string_of(const void *item)
{
    return *(const char *const *)item;
}

static enum weft_status keep_string(struct weft_system *system, const char **item,
                                    const void *bytes, size_t length)
{
    *item = weft_duplicate(system, bytes, length);
    return *item ? WEFT_OK : WEFT_ERR_MEMORY;
}

static enum weft_status encode_string(const struct weft_type *, struct weft_buffer *buffer,
                                      const void *item)
{
    struct weft_span text = {string_of(item), string_of(item) ? strlen(string_of(item)) : 0};
    WEFT_WIRE_TRY(weft_encode_count(buffer, text.length + (text.data != NULL)));
    return weft_encode_bytes(buffer, text);
}

static enum weft_status decode_string(const struct weft_type *type, struct weft_buffer *buffer,
                                      void *item)
{
    uint64_t length;
    const uint8_t *bytes;
    WEFT_WIRE_TRY(weft_decode_integer(buffer, (unsigned)type->least_wire_bytes, &length));
    if (length-- == 0) {
        return WEFT_OK;
    }
    WEFT_WIRE_TRY(weft_decode_bytes(buffer, length, &bytes));
    return memchr(bytes, '\0', length) ? WEFT_ERR_MALFORMED
                                       : keep_string(buffer->system, item, bytes, length);
}

static enum weft_status copy_string(const struct weft_type *, struct weft_system *system, void *to,
                                    const void *from)
{
    const char *string = string_of(from);
    return string ? keep_string(system, to, string, strlen(string)) : WEFT_OK;
}

static int compare_strings(const struct weft_type *, const void *a, const void *b)
{
    if (!string_of(a) || !string_of(b)) {
        return WEFT_ORDER(string_of(a) != NULL, string_of(b) != NULL);
    }
    return strcmp(string_of(a), string_of(b));
}

static size_t size_string(const struct weft_type *, const void *item)
{
    return string_of(item) ? strlen(string_of(item)) + 1 : 0;
}

static void print_string(const struct weft_type *, struct weft_text *text, const void *item)
{
    const unsigned char *at = (const unsigned char *)string_of(item);
    weft_text_printf(text, "%s", at ? "\"" : "null");
    while (at) {
        int plain = 0;
        while (at[plain] >= ' ' && at[plain] <= '~' && at[plain] != '"' && at[plain] != '\\') {
            plain++;
        }
        if (at[plain] == '\0') {
            weft_text_printf(text, "%s\"", at);
            break;
        }
        weft_text_printf(text, "%.*s\\x%02x", plain, at, at[plain]);
        at += plain + 1;
    }
}

static void release_string(const struct weft_type *, struct weft_system *system, void *item)
{
    weft_free(system, (void *)string_of(item));
}

static const struct weft_type_ops string_ops = {encode_string,   decode_string, copy_string,
                                                compare_strings, size_string,   print_string,
                                                release_string};
const struct weft_type weft_type_string = {"string", WEFT_CODE_STRING, sizeof(char *),
                                           4,        &string_ops,      NULL};

static enum weft_status encode_blob(const struct weft_type *, struct weft_buffer *buffer,
                                    const void *item)
{
    const struct weft_span *blob = item;
    if (!blob->data && blob->length > 0) {
        return WEFT_ERR_ARGUMENT;
    }
    WEFT_WIRE_TRY(weft_encode_count(buffer, blob->length));
    return weft_encode_bytes(buffer, *blob);
}

static enum weft_status copy_blob(const struct weft_type *, struct weft_system *system, void *to,
                                  const void *from)
{
    struct weft_span blob = *(const struct weft_span *)from;
    if (blob.length == 0) {
        return WEFT_OK;
    }
    blob.data = weft_duplicate(system, blob.data, blob.length);
    *(struct weft_span *)to = blob;
    return blob.data ? WEFT_OK : WEFT_ERR_MEMORY;
}

static enum weft_status decode_blob(const struct weft_type *type, struct weft_buffer *buffer,
                                    void *item)
{
    size_t length;
    const uint8_t *bytes;
    WEFT_WIRE_TRY(weft_decode_count(buffer, &weft_type_byte, &length));
    WEFT_WIRE_TRY(weft_decode_bytes(buffer, length, &bytes));
    return copy_blob(type, buffer->system, item, &(struct weft_span){bytes, length});
}

static int compare_blobs(const struct weft_type *, const void *first, const void *second)
{
    const struct weft_span *a = first;
    const struct weft_span *b = second;
    size_t common = WEFT_MIN(a->length, b->length);
    int order = common > 0 ? memcmp(a->data, b->data, common) : 0;
    return order ? order : WEFT_ORDER(a->length, b->length);
}

static size_t size_blob(const struct weft_type *, const void *item)
{
    return ((const struct weft_span *)item)->length;
}

static void print_blob(const struct weft_type *, struct weft_text *text, const void *item)
{
    const struct weft_span *blob = item;
    weft_text_printf(text, "<");
    for (size_t i = 0; i < blob->length; i++) {
        weft_text_printf(text, "%02x", ((const uint8_t *)blob->data)[i]);
    }
    weft_text_printf(text, ">");
}

static void release_blob(const struct weft_type *, struct weft_system *system, void *item)
{
    weft_free(system, (void *)((struct weft_span *)item)->data);
}

static const struct weft_type_ops blob_ops = {encode_blob, decode_blob, copy_blob,   compare_blobs,
                                              size_blob,   print_blob,  release_blob};
const struct weft_type weft_type_blob = {"blob", WEFT_CODE_BLOB, sizeof(struct weft_span),
                                         4,      &blob_ops,      NULL};
