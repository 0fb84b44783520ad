#include "core/mpi/info.h"

#include <stdio.h>
#include <string.h>

struct entry {
    struct entry *next;
    char *value; /* Follows the key. */
    char key[];
};

struct weft_mpi_info {
    struct weft_mpi_object object;
    struct entry *first;
};

static void remove_entry(struct weft_mpi *mpi, struct entry **link)
{
    struct entry *entry = *link;
    *link = entry->next;
    weft_free(mpi->system, entry);
}

static void clear_info(struct weft_mpi *mpi, struct weft_mpi_object *object)
{
    struct weft_mpi_info *info = (struct weft_mpi_info *)object;
    while (info->first) {
        remove_entry(mpi, &info->first);
    }
}

static const struct weft_mpi_class info_class = {"info object", "MPI_INFO_NULL", MPI_ERR_INFO,
                                                 clear_info};

/* The link to the entry with that key, or the link at the end. NULL after an error. */
static struct entry **find_key(struct weft_mpi_call *call, struct weft_mpi_info *info,
                               const char *key)
{
    WEFT_MPI_REQUIRE(call, key && *key && strlen(key) <= MPI_MAX_INFO_KEY, MPI_ERR_INFO_KEY,
                     "the key is empty, or longer than MPI_MAX_INFO_KEY");
    if (call->error) {
        return NULL;
    }
    struct entry **link = &info->first;
    while (*link && strcmp((*link)->key, key) != 0) {
        link = &(*link)->next;
    }
    return link;
}

static void set_key(struct weft_mpi_call *call, struct weft_mpi_info *info, const char *key,
                    const char *value)
{
    struct entry **link = find_key(call, info, key);
    WEFT_MPI_REQUIRE(call, value && strlen(value) <= MPI_MAX_INFO_VAL, MPI_ERR_INFO_VALUE,
                     "the value is NULL, or longer than MPI_MAX_INFO_VAL");
    if (call->error) {
        return;
    }
    size_t key_bytes = strlen(key) + 1;
    size_t value_bytes = strlen(value) + 1;
    struct entry *entry = weft_mpi_alloc(call, sizeof *entry + key_bytes + value_bytes);
    if (entry) {
        memcpy(entry->key, key, key_bytes);
        entry->value = memcpy(entry->key + key_bytes, value, value_bytes);
        if (*link) {
            remove_entry(call->mpi, link);
        }
        entry->next = *link;
        *link = entry;
    }
}

static struct weft_mpi_info *create_info(struct weft_mpi_call *call)
{
    return weft_mpi_object_create(call, &info_class, sizeof(struct weft_mpi_info));
}

static struct weft_mpi_info *find_info(struct weft_mpi_call *call, MPI_Info handle)
{
    struct weft_mpi *mpi = call->mpi;
    if (handle != MPI_INFO_ENV) {
        return weft_mpi_object_find(call, &info_class, handle);
    }
    if (!mpi->environment) {
        char size[16];
        (void)snprintf(size, sizeof size, "%d", mpi->size);
        mpi->environment = weft_mpi_keep_private(create_info(call));
        set_key(call, mpi->environment, "maxprocs", size);
    }
    return mpi->environment;
}

void weft_mpi_check_hints(struct weft_mpi_call *call, MPI_Info handle)
{
    if (handle != MPI_INFO_NULL) {
        find_info(call, handle);
    }
}

MPI_Info weft_mpi_info_create(struct weft_mpi_call *call)
{
    const struct weft_mpi_info *info = create_info(call);
    return info ? info->object.handle : MPI_INFO_NULL;
}

WEFT_MPI_DEFINE(Info_create, MPI_Info *info)
{
    WEFT_MPI_CALL();
    WEFT_MPI_RESULT(call, info, weft_mpi_info_create(call));
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Info_free, MPI_Info *info)
{
    WEFT_MPI_CALL();
    if (WEFT_MPI_POINTER(call, info)) {
        weft_mpi_drop(call->mpi, weft_mpi_object_find(call, &info_class, *info));
        WEFT_MPI_RESULT(call, info, MPI_INFO_NULL);
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Info_dup, MPI_Info info, MPI_Info *newinfo)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_info *original = find_info(call, info);
    struct weft_mpi_info *copy = weft_mpi_keep_private(create_info(call));
    for (const struct entry *entry = copy ? original->first : NULL; entry; entry = entry->next) {
        set_key(call, copy, entry->key, entry->value);
    }
    WEFT_MPI_RESULT(call, newinfo, weft_mpi_hold(copy));
    weft_mpi_release(call->mpi, copy);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Info_set, MPI_Info info, const char *key, const char *value)
{
    WEFT_MPI_CALL();
    set_key(call, find_info(call, info), key, value);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Info_delete, MPI_Info info, const char *key)
{
    WEFT_MPI_CALL();
    struct entry **link = find_key(call, find_info(call, info), key);
    if (link && *link) {
        remove_entry(call->mpi, link);
    } else if (link) {
        weft_mpi_error(call, MPI_ERR_INFO_NOKEY, "there is no key \"%s\"", key);
    }
    return weft_mpi_leave(call);
}

/* NULL if the key is absent, and after an error. */
static const char *look_up(struct weft_mpi_call *call, MPI_Info info, const char *key, int *flag)
{
    struct entry **link = find_key(call, find_info(call, info), key);
    WEFT_MPI_RESULT(call, flag, *link != NULL);
    return !call->error && *link ? (*link)->value : NULL;
}

WEFT_MPI_DEFINE(Info_get, MPI_Info info, const char *key, int valuelen, char *value, int *flag)
{
    WEFT_MPI_CALL();
    (void)(WEFT_MPI_NATURAL(call, MPI_ERR_ARG, valuelen) && WEFT_MPI_POINTER(call, value));
    const char *found = look_up(call, info, key, flag);
    if (found) {
        (void)snprintf(value, (size_t)valuelen + 1, "%s", found);
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Info_get_valuelen, MPI_Info info, const char *key, int *valuelen, int *flag)
{
    WEFT_MPI_CALL();
    const char *found = look_up(call, info, key, flag);
    if (found) {
        WEFT_MPI_RESULT(call, valuelen, (int)strlen(found));
    }
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Info_get_nkeys, MPI_Info info, int *nkeys)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_info *found = find_info(call, info);
    int count = 0;
    for (const struct entry *entry = found ? found->first : NULL; entry; entry = entry->next) {
        count++;
    }
    WEFT_MPI_RESULT(call, nkeys, count);
    return weft_mpi_leave(call);
}

WEFT_MPI_DEFINE(Info_get_nthkey, MPI_Info info, int n, char *key)
{
    WEFT_MPI_CALL();
    const struct weft_mpi_info *found = find_info(call, info);
    const struct entry *entry = found ? found->first : NULL;
    for (int i = 0; entry && i != n; i++) {
        entry = entry->next;
    }
    WEFT_MPI_REQUIRE(call, entry, MPI_ERR_ARG, "there is no key number %d", n);
    if (WEFT_MPI_POINTER(call, key)) {
        memcpy(key, entry->key, strlen(entry->key) + 1);
    }
    return weft_mpi_leave(call);
}
